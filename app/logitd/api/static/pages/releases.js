// A name's versions: promoting one, and rolling back.

import { call, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { path, refOf, when } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { go, refresh } from "../lib/navigation.js";
import { action, badge, card, slot, table, warning } from "../lib/widgets.js";
import { MODEL_COLUMNS, compareLink, deleteButton } from "./lists.js";

export const LIVE = "live";
const MOST_COMPARED = 8;

const confirmed = (name, alias, version) =>
  confirm(`Point ${name}@${alias} at version ${version}? Its callers get that model at once.`);

async function promote(name, version) {
  const { items } = await get(path`models/${name}/aliases`);
  const expected_version = items.find(({ alias }) => alias === LIVE)?.version ?? 0;
  if (!confirmed(name, LIVE, version)) return;
  await call("PUT", path`models/${name}/aliases/${LIVE}`, { json: { version, expected_version } });
  refresh();
}

async function rollBack({ name, alias, version, rollback_version }) {
  if (!confirmed(name, alias, rollback_version)) return;
  const json = { expected_version: version };
  await call("POST", path`models/${name}/aliases/${alias}/rollback`, { json });
  refresh();
}

export function promoteButton(selector, { name, version, aliases }, errors) {
  if (!allowed("admin") || !name || aliases.includes(LIVE)) return null;
  return action(selector, "Promote to live", errors, () => promote(name, version));
}

/** The buttons beside a model's title. */
export const releaseActions = (model, errors) => [
  deleteButton("button", path`models/${model.id}`, refOf(model), errors, () => go("/models")),
  promoteButton("button.primary", model, errors),
];

export const releaseCards = (model) => allowed("train") && model.name && versionsCard(model);

export function versionsCard({ name }) {
  return slot(async () => {
    const requests = [path`models?name=${name}`, path`models/${name}/aliases`].map((url) =>
      get(url),
    );
    const [versions, aliases] = (await Promise.all(requests)).map((page) => page.items);
    const errors = slot();
    const promotion = ["", (model) => promoteButton("button.quiet", model, errors), "number"];
    const compare =
      versions.length > 1 &&
      h("a", { href: compareLink(versions.slice(0, MOST_COMPARED)) }, "Compare");
    const pinned = aliases.some(({ alias }) => alias === LIVE);
    return card(
      "Versions",
      compare,
      aliases.map((alias) => aliasLine(alias, errors)),
      !pinned &&
        warning({
          code: "unpinned",
          detail: `Nothing is live, so callers of \`${name}\` get each new version.`,
        }),
      errors,
      table([...MODEL_COLUMNS, promotion], versions),
    );
  });
}

function aliasLine(shown, errors) {
  const { alias, version, set_at, rollback_version: earlier } = shown;
  const undo = () => rollBack(shown);
  return h(
    "div.row.spread",
    h(
      "p",
      badge(alias, "good"),
      ` is version ${version} `,
      h("span.muted", `since ${when(set_at)}`),
    ),
    earlier && action("button", `Roll back to version ${earlier}`, errors, undo),
  );
}
