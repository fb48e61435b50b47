// Drift: how the rows that a model has scored differ from its training rows.

import { trainAgainLink } from "../form/address.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, path, percent } from "../lib/format.js";
import { badge, card, pairedBars, select, slot, whole } from "../lib/widgets.js";

const PERIODS = [
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
];
const STATUSES = {
  ok: ["no drift"],
  drifted: ["drifted", "bad"],
  too_few_rows: ["too few rows for drift"],
};
const SHARES = { missing: "missing", unseen: "unseen in training", out_of_range: "out of range" };
const FIRST_COLUMNS = 2;
// A list is built anew every few seconds, and drift moves slowly: ask once for each page.
const recent = new Map();
addEventListener("hashchange", () => recent.clear());

function report(id, days = 7) {
  return get(path`models/${id}/drift?days=${days}`).catch((error) => {
    if (error.code !== "no_baseline") throw error;
  });
}

const statusBadge = (status) => badge(...STATUSES[status]);

/** For a model that an alias names. */
export function driftBadge({ id, aliases }) {
  if (!aliases.length) return null;
  if (!recent.has(id)) recent.set(id, report(id));
  const place = h("span");
  const shown = (drift) => (drift ? drift.rows > 0 && statusBadge(drift.status) : noBaseline());
  recent.get(id).then(
    (drift) => fill(place, shown(drift)),
    () => fill(place, badge("drift unknown")),
  );
  return place;
}

const noBaseline = () => badge("no drift baseline");

/** Of a model that an alias names, or that has been called. */
export async function driftCard(model) {
  const week = await report(model.id);
  if (!model.aliases.length && !week?.rows) return null;
  if (!week) return card("Drift", noBaseline(), remedy(model));
  const place = slot(() => driftFindings(week));
  const onchange = ({ target }) =>
    place.show(async () => driftFindings(await report(model.id, target.value)));
  return card("Drift", select(PERIODS, { "aria-label": "Period", onchange }, "7"), place);
}

const remedy = (model) =>
  h(
    "p",
    "An earlier logitd trained this model, so it has no histograms of its training rows. ",
    h("a", { href: trainAgainLink(model) }, "Train it again"),
    " on the same table, and promote the new version: drift is measured from then on.",
  );

export function driftFindings({ rows, status, score, items }) {
  if (!rows) return h("p.muted", "Nobody has called this model in that time, the console aside.");
  const drifted = items.filter((item) => item.status === "drifted").length;
  const verdicts = {
    ok: "No column differs much from training.",
    too_few_rows: "That is too few to tell drift from chance.",
    drifted:
      `${drifted ? counted(drifted, "column") : "The score"} drifted. Check for a broken feed ` +
      "or a changed unit. Only evaluating can tell whether the model has become worse.",
  };
  const figure = (item) => histogram(whole(item.column), item);
  const first = [histogram("The model's score", score), items.slice(0, FIRST_COLUMNS).map(figure)];
  const figures = h("div.columns.thirds", first);
  const onchange = ({ target }) =>
    fill(figures, target.value ? figure(items[target.value]) : first);
  const option = ({ column, psi, status }, at) => [
    String(at),
    `${column}: PSI ${psi.toFixed(3)}${status === "drifted" ? ", drifted" : ""}`,
  ];
  const options = [["", "The score, and what moved most"], ...items.map(option)];
  return [
    h(
      "div.row.spread",
      h("p", statusBadge(status), ` ${counted(rows, "row")} scored. ${verdicts[status]}`),
      items.length > FIRST_COLUMNS && select(options, { "aria-label": "Histogram", onchange }),
    ),
    figures,
  ];
}

function histogram(title, drift) {
  const shares = Object.entries(SHARES)
    .filter(([kind]) => drift[`${kind}_share`])
    .map(([kind, text]) => ` · ${percent(drift[`${kind}_share`])} ${text}`);
  const bins = drift.bins.map((bin, at) => [bin, drift.baseline[at], drift.observed[at]]);
  return h(
    "figure.stack",
    h(
      "figcaption",
      h("h3.row", title, drift.status === "drifted" && statusBadge("drifted")),
      h("small", `PSI ${drift.psi.toFixed(3)}`, shares),
    ),
    pairedBars(["Bin", "Training", "Now"], bins),
  );
}
