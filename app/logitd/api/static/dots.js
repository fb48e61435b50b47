// Rows of a model's dataset, as dots for its decision boundary.

import { get } from "./api.js";
import { GREY, classColour } from "./chart.js";
import { count, path } from "./format.js";
import { numberOf } from "./numerals.js";

const MOST_DOTS = 600;
const MOST_ROWS = 10_000;
const MOST_CELLS = 100_000;
const LARGEST_SKEW = 0.2;

/** Evenly spaced among the first rows. None if those are unlike the rest, as in a sorted table. */
export async function sampleRows(model) {
  // The picture stands without rows, if the dataset is gone or the key may not read it.
  const found = model.dataset && (await firstRows(model).catch(() => null));
  if (!found) return { rows: [] };
  const [{ items: first }, { columns }] = found;
  const spellings = new Map(columns.map(({ name, spelling }) => [name, spelling]));
  const classes = new Map(model.classes.map((label) => [keyOf(label), label]));
  const labelled = first
    .map((cells) => ({ cells, label: classes.get(keyOf(cells[model.params.target ?? "y"])) }))
    .filter((_, at) => at % Math.ceil(first.length / MOST_DOTS) === 0);
  const sample = { rows: labelled, spellings };
  if (first.length >= model.fit.rows) return { ...sample, note: "Dots are training rows." };
  return isTypical(model, labelled)
    ? { ...sample, note: `Dots are from the first ${count(first.length)} rows.` }
    : { rows: [], note: "No dots: the table's first rows are not typical of its classes." };
}

function firstRows({ dataset, features }) {
  const limit = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / features.length));
  const url = path`datasets/${dataset}`;
  return Promise.all([get(`${url}/rows?limit=${limit}`), get(url)]);
}

function isTypical({ classes, metrics }, rows) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const sizes = metrics.train.confusion_matrix.map(sum);
  const total = sum(sizes);
  return classes.every((name, at) => {
    const [seen, share] = [rows.filter(({ label }) => label === name).length, sizes[at] / total];
    return seen ? Math.abs(seen / rows.length - share) < LARGEST_SKEW : share * rows.length < 5;
  });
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
