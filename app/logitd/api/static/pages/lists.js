// The lists of models, jobs and datasets.

import { call, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, count, fixed, path, refOf, when } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { refresh } from "../lib/navigation.js";
import { action, badge, clip, empty, heading, slot, table } from "../lib/widgets.js";
import { isActive } from "./job.js";

const CREATED = ["Created", (item) => h("span.muted", when(item.created_at)), "number"];

export const aliasBadges = (model) => model.aliases.map((alias) => badge(alias, "good"));
export const modelLink = (model) =>
  h("a", { href: path`#/models/${model.id}` }, clip(refOf(model)));

export const compareLink = (models) =>
  `#/compare?${new URLSearchParams(models.map(({ id }) => ["model", id]))}`;

export const MODEL_COLUMNS = [
  ["Model", (model) => h("span.row", h("strong", modelLink(model)), aliasBadges(model))],
  ["Target", (model) => clip(model.params.target ?? "y")],
  ["Fit", (model) => `${model.fit.solver}, ${model.params.penalty}`, "nowrap"],
  ["Rows", (model) => count(model.fit.rows), "number"],
  ["ROC AUC", (model) => fixed(model.metrics.validation?.roc_auc), "number"],
  ["Log loss", (model) => fixed(model.metrics.validation?.log_loss), "number"],
];

export const modelTable = (models) => table([...MODEL_COLUMNS, CREATED], models);

async function pagedTable(resource, columns, errors) {
  const [place, items] = [h("div.card.stack"), []];
  async function load(query) {
    const page = await get(resource + query);
    items.push(...page.items);
    const more =
      page.next && action("button", "Show more", errors, () => load(path`?cursor=${page.next}`));
    const nothing = empty(`No ${resource} yet. `, h("a", { href: "#/" }, "Start with a file"));
    fill(place, items.length ? table(columns, items) : nothing, more);
  }
  await load("");
  return [errors, place];
}

export function deleteButton(selector, url, name, errors, then = refresh) {
  if (!allowed("admin")) return null;
  return action(`${selector}.danger`, "Delete", errors, async () => {
    if (!confirm(`Delete ${name}? This cannot be undone.`)) return;
    await call("DELETE", url);
    then();
  });
}

export async function modelsPage() {
  const chosen = new Set();
  const onclick = () => (location.hash = compareLink([...chosen]));
  const compare = h("button.primary", { disabled: true, onclick }, "Compare");
  const tick = (model) => {
    const onchange = () => {
      if (!chosen.delete(model)) chosen.add(model);
      compare.disabled = chosen.size < 2;
    };
    const label = `Compare ${refOf(model)}`;
    return h("input", {
      type: "checkbox",
      checked: chosen.has(model),
      "aria-label": label,
      onchange,
    });
  };
  return [
    heading("Models", "Metrics are on held-out rows. Tick two or more to compare them.", compare),
    await pagedTable("models", [["", tick], ...MODEL_COLUMNS, CREATED], slot()),
  ];
}

export async function jobsPage() {
  const errors = slot();
  const remove = (job) =>
    !isActive(job) && deleteButton("button.quiet", path`jobs/${job.id}`, job.id, errors);
  const columns = [
    ["Job", (job) => h("a", { href: path`#/jobs/${job.id}` }, clip(job.id))],
    ["Name", (job) => clip(job.name ?? "")],
    ["Status", (job) => badge(job.status, job.status)],
    ["Note", (job) => h("span.muted", job.error?.title ?? (isActive(job) && job.progress?.stage))],
    CREATED,
    ["", remove, "number"],
  ];
  return [
    heading("Jobs", "Deleting a job keeps its model."),
    await pagedTable("jobs", columns, errors),
  ];
}

export async function datasetsPage() {
  const errors = slot();
  const nameOf = (dataset) => dataset.filename ?? dataset.id;
  const columns = [
    [
      "Dataset",
      (dataset) => h("a", { href: path`#/datasets/${dataset.id}` }, clip(nameOf(dataset))),
    ],
    ["Rows", (dataset) => count(dataset.rows), "number"],
    ["Columns", (dataset) => count(dataset.columns.length), "number"],
    ["Size", (dataset) => bytes(dataset.size), "number"],
    CREATED,
    [
      "",
      (dataset) =>
        deleteButton("button.quiet", path`datasets/${dataset.id}`, nameOf(dataset), errors),
      "number",
    ],
  ];
  const title = heading("Datasets", "Open one to train on it again. Deleting it keeps its models.");
  return [title, await pagedTable("datasets", columns, errors)];
}
