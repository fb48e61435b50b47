// Scoring a whole file with a model.

import { send } from "../lib/api.js";
import { h, save } from "../lib/dom.js";
import { count, counted, path } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { card, notice, table, tickBox, whole } from "../lib/widgets.js";
import { evaluationCard } from "./evaluation.js";
import { exportCard } from "./exports.js";
import { fileForm } from "./files.js";

const MEANINGS = {
  imputed: "Missing, which training never was; scored as the average",
  unseen_level: "A level that training never saw; scored as the average",
  out_of_range: "Outside the range that training saw",
  empty_row: "An empty row, or one of notes or totals",
};

export const fileCards = (model) => [
  h("div.columns", scoringCard(model), allowed("train") && exportCard(model)),
  allowed("train") && evaluationCard(model),
];

function scoringCard(model) {
  const others = { name: "keep_others", value: "true", checked: true };
  const fields = [
    tickBox("Keep ids, and the other columns that are not features", others),
    h("input", { type: "hidden", name: "monitor", value: "false" }),
  ];
  const form = fileForm("Score", fields, (request, file) => score(model, request, file));
  return card("Score a file", null, form);
}

async function score(model, request, file) {
  const answer = await send("POST", path`models/${model.id}/predict`, request);
  const name = `${file.name.replace(/\.\w+$/, "")}-scores.csv`;
  save(answer.response, name);
  const { rows, warned_rows, warnings } = JSON.parse(answer.getResponseHeader("Logitd-Summary"));
  const saved = h("p", "Saved ", whole(name), `: ${counted(rows, "row")}, in the file's order.`);
  if (!warned_rows) return [saved, h("p.muted", "No row has a warning.")];
  const columns = [
    ["Column", ({ column }) => column !== null && whole(column), "column"],
    ["Warning", ({ code }) => MEANINGS[code] ?? code],
    ["Rows", ({ rows }) => count(rows), "number"],
  ];
  const total = `${counted(warned_rows, "row")} with a warning`;
  const where = ["The column ", h("code", "warnings"), " has each row's. The commonest:"];
  return [saved, notice("warn", total, where), table(columns, warnings)];
}
