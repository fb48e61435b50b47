// Rows of a model's dataset, as dots for its decision boundary.

import { get } from "./api.js";
import { GREY, classColour } from "./chart.js";
import { count, path } from "./format.js";

const MOST_DOTS = 600;
const MOST_ROWS = 10_000;
const MOST_CELLS = 100_000;
const LARGEST_SKEW = 0.2;

/** Evenly spaced among the first rows. None if those are unlike the rest, as in a sorted table. */
export async function sampleRows(model) {
  const first = await firstRows(model);
  const classes = new Map(model.classes.map((label) => [keyOf(label), label]));
  const labelled = first
    .map((cells) => ({ cells, label: classes.get(keyOf(cells[model.params.target ?? "y"])) }))
    .filter((_, at) => at % Math.ceil(first.length / MOST_DOTS) === 0);
  if (first.length >= model.fit.rows) return { rows: labelled, note: "Dots are training rows." };
  if (!first.length) return { rows: [] };
  return isTypical(model, labelled)
    ? { rows: labelled, note: `Dots are from the first ${count(first.length)} rows.` }
    : { rows: [], note: "No dots: the table's first rows are not typical of its classes." };
}

/** The picture stands without rows, if the dataset is gone or the key may not read it. */
async function firstRows({ dataset, features }) {
  if (!dataset) return [];
  const limit = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / features.length));
  const page = await get(path`datasets/${dataset}/rows?limit=${limit}`).catch(() => null);
  return page?.items ?? [];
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

/** Cells come as the file had them. Only plain numbers within training's range are drawn. */
export function dotsOf(model, rows, features) {
  return rows
    .map(({ cells, label }) => ({
      at: features.map(({ name }) => numberOf(cells[name])),
      colour: label === undefined ? GREY : classColour(model, label),
    }))
    .filter(({ at }) => features.every(({ min, max }, axis) => at[axis] >= min && at[axis] <= max));
}

function numberOf(cell) {
  const text = String(cell ?? "").trim();
  return Number(text.replace(",", ".") || NaN);
}

function keyOf(cell) {
  return Number.isNaN(numberOf(cell)) ? String(cell).trim().toLowerCase() : numberOf(cell);
}
