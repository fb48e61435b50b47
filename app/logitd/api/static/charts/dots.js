// Rows of a model's dataset, as dots for its decision boundary.

import { get } from "../lib/api.js";
import { path } from "../lib/format.js";
import { numberOf } from "../lib/numerals.js";
import { GREY, classColour } from "./chart.js";

const MOST_DOTS = 600;
const MOST_CELLS = 100_000;

/** Spread over the whole table, whose first rows may all be of one class. */
export async function sampleRows(model) {
  // The picture stands without rows, if the dataset is gone or the key may not read it.
  const found = model.dataset && (await rowsAndProfile(model).catch(() => null));
  if (!found) return { rows: [] };
  const [{ items }, { columns }] = found;
  const classes = new Map(model.classes.map((label) => [keyOf(label), label]));
  const target = model.params.target ?? "y";
  return {
    rows: items.map((cells) => ({ cells, label: classes.get(keyOf(cells[target])) })),
    spellings: new Map(columns.map(({ name, spelling }) => [name, spelling])),
  };
}

function rowsAndProfile({ dataset, features }) {
  const limit = Math.min(MOST_DOTS, Math.ceil(MOST_CELLS / features.length));
  const url = path`datasets/${dataset}`;
  return Promise.all([get(`${url}/rows?limit=${limit}&spread=true`), get(url)]);
}

/** Only rows within training's range are drawn. */
export function dotsOf(model, { rows, spellings }, features) {
  return rows
    .map(({ cells, label }) => ({
      at: features.map(({ name }) => numberOf(cells[name], spellings.get(name))),
      colour: label === undefined ? GREY : classColour(model, label),
    }))
    .filter(({ at }) => features.every(({ min, max }, axis) => at[axis] >= min && at[axis] <= max));
}

function keyOf(cell) {
  const text = String(cell ?? "").trim();
  const value = Number(text.replace(",", ".") || NaN);
  return Number.isNaN(value) ? text.toLowerCase() : value;
}
