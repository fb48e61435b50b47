// The lists of models, jobs and datasets.

import { call, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, datasetName, fixed, path, refOf, when, words } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { addressQuery, amend, go } from "../lib/navigation.js";
import { pagedList } from "../lib/paged.js";
import { action, badge, empty, heading, listTable, meter, slot, whole } from "../lib/widgets.js";
import { driftBadge } from "./drift.js";

export const MOST_COMPARED = 8;
const PAGE_SIZE = 25;
const RUNNING_MS = 1000;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
export const CREATED = ["Created", (item) => h("span.muted", when(item.created_at)), "number"];

export const aliasBadges = (model) => [
  model.aliases.map((alias) => badge(alias, "good")),
  driftBadge(model),
];
export const modelLink = (model, text = refOf(model)) =>
  h("a", { href: path`#/models/${model.id}` }, whole(text));
export const datasetLink = (dataset) =>
  h("a", { href: path`#/datasets/${dataset.id}` }, whole(datasetName(dataset)));

export const comparison = (ids) =>
  `/compare?${new URLSearchParams(ids.map((id) => ["model", id]))}`;

const heldOut = (name) => (model) =>
  model.metrics.validation ? fixed(model.metrics.validation[name]) : h("small", "no validation");

export const modelColumns = (nameOf = refOf) => [
  [
    "Model",
    (model) => h("span.row", h("strong", modelLink(model, nameOf(model))), aliasBadges(model)),
    "title",
  ],
  ["Target", (model) => whole(model.params.target ?? "y")],
  ["Fit", (model) => `${model.fit.solver}, ${model.params.penalty}`, "nowrap"],
  ["Rows", (model) => count(model.fit.rows), "number"],
  ["ROC AUC", heldOut("roc_auc"), "number"],
  ["Log loss", heldOut("log_loss"), "number"],
];

export const modelTable = (models) => listTable([...modelColumns(), CREATED], models);

/** A row's button. Its failure appears beside it. */
function rowAction(selector, verb, name, work) {
  const errors = slot();
  const button = action(selector, verb, errors, work);
  button.ariaLabel = `${verb} ${name}`;
  return [button, errors];
}

const deletion = (url, name, reload) =>
  allowed("admin") &&
  rowAction("button.quiet.danger", "Delete", name, async () => {
    if (!confirm(`Delete ${name}? This cannot be undone.`)) return;
    await call("DELETE", url);
    await reload();
  });

async function listCard(noun, options) {
  const load = (query) => get(`${noun}?limit=${PAGE_SIZE}&${query}`);
  const nothing = empty(`No ${noun} yet. `, h("a", { href: "#/" }, "Start with a file"));
  return h("div.card", await pagedList({ noun, load, nothing, ...options }));
}

export async function modelsPage() {
  const chosen = new Set(addressQuery().get("ticked")?.split("."));
  const compare = h("button.primary", { onclick: () => go(comparison([...chosen])) });
  const clear = h("button", { onclick: () => choose(() => chosen.clear()) }, "Untick all");
  const bar = h("div.card.row.ticked", compare, clear);
  function choose(change) {
    change?.();
    if (change) amend([["ticked", [...chosen].join(".")]]);
    for (const box of list.querySelectorAll("td input")) box.checked = chosen.has(box.value);
    compare.disabled = chosen.size < 2 || chosen.size > MOST_COMPARED;
    compare.textContent = `Compare ${chosen.size}`;
    bar.hidden = !chosen.size;
  }
  const tick = (model) =>
    h("input", {
      type: "checkbox",
      value: model.id,
      checked: chosen.has(model.id),
      "aria-label": `Compare ${refOf(model)}`,
      onchange: () => choose(() => chosen.delete(model.id) || chosen.add(model.id)),
    });
  const list = await listCard("models", {
    columns: () => [["", tick], ...modelColumns(), CREATED],
    filters: {
      aliased: [
        ["", "Every version"],
        ["true", "Live, or with another alias"],
      ],
    },
  });
  choose();
  const note = `Metrics are on held-out rows. Tick 2 to ${MOST_COMPARED} to compare them.`;
  return [heading("Models", note), list, bar];
}

export const isActive = (job) => ["queued", "running"].includes(job.status);

function jobNote(job) {
  if (job.status !== "running") return job.status === "failed" && h("span.muted", job.error.title);
  const { stage = "starting", fraction = 0 } = job.progress ?? {};
  return [h("small", words(stage)), meter(fraction)];
}

export async function jobsPage() {
  const cancellation = (job, reload) =>
    rowAction("button.quiet.danger", "Cancel", job.id, async () => {
      if (!confirm(`Cancel ${job.id}?`)) return;
      await call("POST", path`jobs/${job.id}/cancel`);
      await reload();
    });
  const ending = (job, reload) =>
    isActive(job) ? cancellation(job, reload) : deletion(path`jobs/${job.id}`, job.id, reload);
  const list = await listCard("jobs", {
    columns: (reload) => [
      ["Job", (job) => h("a", { href: path`#/jobs/${job.id}` }, job.id), "title"],
      ["Name", (job) => job.name && whole(job.name)],
      ["Status", (job) => badge(job.status, job.status)],
      ["Note", jobNote],
      CREATED,
      ["", (job) => ending(job, reload), "number"],
    ],
    filters: { status: [["", "Any status"], ...STATUSES.map((each) => [each, words(each)])] },
    pause: (jobs) => jobs.some(isActive) && RUNNING_MS,
  });
  return [heading("Jobs", "Deleting a job keeps its model."), list];
}

export async function datasetsPage() {
  const list = await listCard("datasets", {
    columns: (reload) => [
      ["Dataset", datasetLink, "title"],
      ["Rows", (dataset) => count(dataset.rows), "number"],
      ["Columns", (dataset) => count(dataset.columns.length), "number"],
      ["Size", (dataset) => bytes(dataset.size), "number"],
      CREATED,
      ["", (each) => deletion(path`datasets/${each.id}`, datasetName(each), reload), "number"],
    ],
  });
  return [
    heading("Datasets", "Open one to train on it again. Deleting it keeps its models."),
    list,
  ];
}
