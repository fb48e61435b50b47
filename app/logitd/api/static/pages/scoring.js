// Scoring a whole file with a model.

import { blob, formOf } from "../lib/api.js";
import { h, save } from "../lib/dom.js";
import { path } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { card, slot } from "../lib/widgets.js";
import { exportCard } from "./exports.js";

export const fileCards = (model) => [scoringCard(model), allowed("train") && exportCard(model)];

export function scoringCard(model) {
  const outcome = slot();
  const onchange = async ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (!file) return;
    await outcome.show(() => h("p", `Scoring ${file.name}`));
    outcome.show(() => score(model, file));
  };
  const input = h("input", { type: "file", hidden: true, onchange });
  const choose = h("button", { type: "button", onclick: () => input.click() }, "Choose a file");
  return card("Score a file", [input, choose], outcome);
}

async function score(model, file) {
  const form = formOf([
    ["monitor", "false"],
    ["file", file],
  ]);
  const name = `${file.name.replace(/\.\w+$/, "")}-scores.csv`;
  save(await blob("POST", path`models/${model.id}/predict`, { form }), name);
  return h("p.muted", `Saved ${name}, with a line for each row, in the file's order.`);
}
