// Taking a model out of the service.

import { blob, find } from "../lib/api.js";
import { filledIn, h, save } from "../lib/dom.js";
import { path, refOf } from "../lib/format.js";
import {
  action,
  card,
  field,
  select,
  sendingForm,
  slot,
  suggestingField,
  tickBox,
  whole,
} from "../lib/widgets.js";

const FILES = [
  ["JSON", "json", "json"],
  ["ONNX", "onnx", "onnx"],
];
const SCORECARD = ["Scorecard", "scorecard", "csv"];
const DIALECTS = { postgresql: "PostgreSQL", sqlite: "SQLite", duckdb: "DuckDB" };

async function download(model, suffix, query) {
  const file = await blob("GET", path`models/${model.id}/export?` + new URLSearchParams(query));
  save(file, `${refOf(model).replace(":", "-")}.${suffix}`);
}

/** The document for a reviewer. */
export const documentButton = (model, errors) =>
  action("button", "Document", errors, () => download(model, "html", { format: "html" }));

export function exportCard(model) {
  const errors = slot();
  const button = ([label, format, suffix]) =>
    action("button", label, errors, () => download(model, suffix, { format }));
  const buttons = (model.params.scorecard ? [SCORECARD, ...FILES] : FILES).map(button);
  const sql = slot(() => sqlForm(model));
  return card("Export", [documentButton(model, errors), buttons], errors, sql);
}

/** From the table if it is still stored, and otherwise from what training left out. */
async function columnsOf({ datasets, warnings }) {
  const dataset = datasets.length > 0 && (await find(path`datasets/${datasets.at(-1)}`));
  if (dataset) return dataset.columns;
  const ids = warnings.find(({ code }) => code === "identifier")?.columns ?? [];
  return ids.map((name) => ({ name, left_out: "identifier" }));
}

async function sqlForm(model) {
  const [columns, errors] = [await columnsOf(model), slot()];
  const names = (kept) => columns.filter(kept).map(({ name }) => name);
  const ids = names(({ left_out }) => left_out === "identifier");
  const others = names(({ left_out }) => left_out !== "identifier");
  const help = "Scores come in the database's own order, so they need an id to be matched by.";
  const submit = () => download(model, "sql", [["format", "sql"], ...filledIn(form)]);
  const keep = (value) => tickBox(["Keep ", whole(value)], { name: "keep", value, checked: true });
  const form = sendingForm(
    "form.stack",
    errors,
    submit,
    h(
      "div.fields",
      field("Database", select(Object.entries(DIALECTS), { name: "dialect" })),
      field("Table", h("input", { name: "table", placeholder: "input" })),
      suggestingField(ids.length ? "Also keep" : "Id column", { name: "keep" }, others),
    ),
    ids.length ? h("div.row", ids.map(keep)) : h("p.notice.warn", help),
    h("p", h("button", "Export as SQL")),
    errors,
  );
  return form;
}
