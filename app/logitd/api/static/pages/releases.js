// Which version callers get: promoting, rolling back, removing an alias, and deleting.

import { call, find, get, Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { path, refOf, when } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { go, lastVisited } from "../lib/navigation.js";
import { pagedList } from "../lib/paged.js";
import { action, badge, card, empty, notice, slot } from "../lib/widgets.js";
import { MOST_COMPARED, comparison, modelColumns } from "./lists.js";

const LIVE = "live";
const PAGE_SIZE = 10;

/** The buttons beside a model's title. Here and below, `moved()` shows the aliases anew. */
export const releaseActions = (model, errors, moved) =>
  allowed("admin") && [
    action("button.danger", "Delete", errors, () => remove(model.id, moved)),
    isCandidate(model) &&
      action("button.primary", "Promote to live", errors, () => promote(model, moved)),
  ];

const isCandidate = ({ name, aliases }) => name !== null && !aliases.includes(LIVE);
const aliasUrl = (name, alias) => path`models/${name}/aliases/${alias}`;
const newest = async (name) => (await get(path`models?name=${name}&limit=2`)).items;

// Each question is worded from what the server says now, which may differ from the page.

const confirmedMove = (name, alias, from, to) =>
  confirm(
    `Move ${name}@${alias} ${from ? `from version ${from} ` : ""}to version ${to}? ` +
      "Its callers get that model at once.",
  );

async function promote({ name, version }, moved) {
  const { items } = await get(path`models/${name}/aliases`);
  const expected_version = items.find(({ alias }) => alias === LIVE)?.version ?? 0;
  if (!confirmedMove(name, LIVE, expected_version, version)) return;
  await call("PUT", aliasUrl(name, LIVE), { json: { version, expected_version } });
  await moved();
}

async function rollBack(shown, moved) {
  const { name, alias, version, rollback_version } = shown;
  if (!confirmedMove(name, alias, version, rollback_version)) return;
  await checkUnchanged(shown);
  await call("POST", `${aliasUrl(name, alias)}/rollback`, { json: { expected_version: version } });
  await moved();
}

async function checkUnchanged({ name, alias, version, rollback_version }) {
  const now = await get(aliasUrl(name, alias));
  if (now.version === version && now.rollback_version === rollback_version) return;
  const detail = `${name}@${alias} has changed, and is version ${now.version}. Nothing was done.`;
  throw new Problem({ title: "The alias has moved", detail });
}

/** Resolves to whether it was removed. */
async function removeAlias({ name, alias, version }, lead = "") {
  const [latest] = await newest(name);
  const bare = ` Callers of ${name} will get its latest version, now ${latest.version}.`;
  const question = `${lead}Remove the alias ${name}@${alias}? Calls to it will fail.`;
  if (!confirm(question + (alias === LIVE ? bare : ""))) return false;
  await call("DELETE", `${aliasUrl(name, alias)}?expected_version=${version}`);
  return true;
}

async function remove(id, moved) {
  const model = await get(path`models/${id}`);
  const lead = `${refOf(model)} cannot be deleted while an alias names it. `;
  for (const [at, alias] of model.aliases.entries()) {
    const named = await get(aliasUrl(model.name, alias));
    if (named.model === id && !(await removeAlias(named, lead))) return at && moved();
  }
  if (!confirm(`Delete ${refOf(model)}? ${await effectOnCallers(model)}This cannot be undone.`)) {
    return model.aliases.length && moved();
  }
  await call("DELETE", path`models/${id}`);
  go(lastVisited("/models"));
}

async function effectOnCallers({ id, name }) {
  if (name === null || (await find(path`models/${name}`))?.id !== id) return "";
  const next = (await newest(name)).find((model) => model.id !== id);
  const then = next ? `They will get version ${next.version}` : "Their calls will fail";
  return `It is the version that callers of ${name} get. ${then}. `;
}

export async function versionsCard({ id, name }, moved) {
  const [releases, compare, errors] = [h("div.stack"), h("a", "Compare"), slot()];
  let drawn;

  /** A refusal is likely to mean that someone else has moved an alias, so the card catches up. */
  const change = (selector, label, work) =>
    action(selector, label, errors, () => work(moved).finally(list.reload));

  async function load(query) {
    const url = path`models?name=${name}`;
    const [page, aliased, aliases] = await Promise.all([
      get(`${url}&limit=${PAGE_SIZE}&${query}`),
      get(`${url}&aliased=true`),
      get(path`models/${name}/aliases`),
    ]);
    const state = JSON.stringify(aliases);
    if (state !== drawn) fill(releases, aliasLines(name, aliases.items, change));
    drawn = state;
    // However old, a version with an alias leads each page.
    const first = query.has("search") || !page.items.length ? [] : aliased.items;
    const items = [...new Map([...first, ...page.items].map((each) => [each.id, each])).values()];
    const ids = [...new Set([id, ...items.map((each) => each.id)])].slice(0, MOST_COMPARED);
    Object.assign(compare, { href: `#${comparison(ids)}`, hidden: ids.length < 2 });
    return { ...page, items };
  }

  const promotion = (model) => [
    model.id === id && h("small", "This page "),
    allowed("admin") &&
      isCandidate(model) &&
      Object.assign(
        change("button.quiet", "Promote", (moved) => promote(model, moved)),
        { ariaLabel: `Promote ${refOf(model)}` },
      ),
  ];
  const numbered = modelColumns(({ version }) => `Version ${version}`);
  const columns = () => [...numbered, ["", promotion, "number"]];
  const list = await pagedList({
    noun: "versions",
    load,
    columns,
    nothing: empty("None is left."),
  });
  return card("Versions", compare, releases, errors, list);
}

function aliasLines(name, aliases, change) {
  const text = ["Nothing is live, so callers of ", h("code", name), " get each new version."];
  const pinned = aliases.some(({ alias }) => alias === LIVE);
  const lines = aliases.map((alias) => aliasLine(alias, change));
  return [lines, !pinned && notice("warn", "Unpinned", text)];
}

function aliasLine(shown, change) {
  const { alias, model, version, set_at, rollback_version: earlier } = shown;
  const link = h("a", { href: path`#/models/${model}` }, `version ${version}`);
  const drop = async (moved) => (await removeAlias(shown)) && moved();
  const buttons = allowed("admin") && [
    earlier && change("button", `Roll back to version ${earlier}`, (moved) => rollBack(shown, moved)),
    change("button.danger", "Remove the alias", drop),
  ];
  const since = h("span.muted", ` since ${when(set_at)}`);
  const line = h("p", badge(alias, "good"), " is ", link, since);
  const group = { role: "group", "aria-label": `Alias ${alias}` };
  return h("div.row.spread", group, line, h("div.row", buttons));
}
