// Taking a model out of the service.

import { blob } from "../lib/api.js";
import { save } from "../lib/dom.js";
import { path, refOf } from "../lib/format.js";
import { action, card, slot } from "../lib/widgets.js";

const EXPORTS = [
  ["Document", "html", "format=html"],
  ["JSON", "json", "format=json"],
  ["SQL for PostgreSQL", "sql", "format=sql&dialect=postgresql"],
  ["SQL for SQLite", "sql", "format=sql&dialect=sqlite"],
  ["SQL for DuckDB", "sql", "format=sql&dialect=duckdb"],
  ["ONNX", "onnx", "format=onnx"],
];
const CARD = ["Scorecard", "csv", "format=scorecard"];

export function exportCard(model) {
  const errors = slot();
  const button = ([label, suffix, query]) =>
    action("button", label, errors, async () => {
      const file = await blob("GET", path`models/${model.id}/export?` + query);
      save(file, `${refOf(model).replace(":", "-")}.${suffix}`);
    });
  const formats = model.params.scorecard ? [CARD, ...EXPORTS] : EXPORTS;
  return card("Export, with preprocessing", formats.map(button), errors);
}
