// The decision boundary over two numeric features, with the others held at typical values.

import { call, get } from "./api.js";
import { GREY, chart, classColour, legend } from "./chart.js";
import { termSpans } from "./coefficients.js";
import { h, svg } from "./dom.js";
import { path } from "./format.js";
import { typicalRow } from "./prediction.js";
import { paintRegions } from "./regions.js";
import { card, select, slot } from "./widgets.js";

const SHOWN_ROWS = 600;
const MOST_CELLS = 100_000;
const MOST_LABELS = 8;

export function boundaryCard(model, coefficients) {
  const numeric = model.features.filter(({ type, min, max }) => type === "numeric" && max > min);
  if (numeric.length < 2) return null;
  const rows = sampleRows(model);
  const place = slot();
  const show = () =>
    place.show(() =>
      boundary(
        model,
        pickers.map((p) => numeric[p.selectedIndex]),
        rows,
      ),
    );
  const names = numeric.map((feature) => feature.name);
  const strongest = byStrength(model, names, coefficients.items);
  const pickers = ["Across", "Up"].map((label, axis) =>
    select(names, { "aria-label": label, onchange: show }, strongest[axis]),
  );
  show();
  return card("Decision boundary", pickers, place);
}

function byStrength(model, names, items) {
  const spanOf = termSpans(model);
  const sizes = new Map(names.map((name) => [name, 0]));
  for (const { term, estimate } of items.filter((item) => sizes.has(item.term))) {
    sizes.set(term, sizes.get(term) + Math.abs(estimate) * spanOf(term));
  }
  return names.toSorted((a, b) => sizes.get(b) - sizes.get(a));
}

/** The picture stands without rows, if the dataset is gone or the key may not read it. */
async function sampleRows({ dataset, features }) {
  const limit = Math.min(SHOWN_ROWS, Math.ceil(MOST_CELLS / features.length));
  const url = path`datasets/${dataset}/rows?limit=${limit}`;
  return dataset
    ? get(url).then(
        (page) => page.items,
        () => [],
      )
    : [];
}

async function boundary(model, features, sample) {
  if (features[0] === features[1]) return h("p.empty", "Choose two different features.");
  const [across, up] = features.map(({ name, min, max }) => {
    const margin = (max - min) / 25;
    return { label: name, range: [min - margin, max + margin] };
  });
  const affordable = Math.sqrt(MOST_CELLS / (model.features.length + model.classes.length));
  const side = Math.max(Math.min(Math.floor(affordable), 40), 4);
  const json = { rows: grid(model, across, up, side) };
  const { predictions } = await call("POST", path`models/${model.id}/predict`, { json });
  const canvas = paintRegions(model, predictions, side);
  const points = pointsOf(model, await sample, features);

  const marks = (x, y) => {
    const [[left, right], [bottom, top]] = [across.range.map(x), up.range.map(y)];
    return [
      svg("foreignObject", { x: left, y: top, width: right - left, height: bottom - top }, canvas),
      points.map(({ at: [a, b], colour }) =>
        svg("circle", { cx: x(a), cy: y(b), r: 3.2, fill: colour }),
      ),
    ];
  };
  const labels = model.classes
    .slice(0, MOST_LABELS)
    .map((label) => ({ label, colour: classColour(model, label) }));
  const notes = [
    model.features.length > 2 && "Other features are at their mean or commonest level.",
    points.length > 0 && `Dots: ${points.length} of the first rows.`,
  ];
  return [
    chart({ title: "Decision boundary", x: across, y: up, height: 340 }, marks),
    h("div.row.spread", legend(labels), h("small", notes.filter(Boolean).join(" "))),
  ];
}

function grid(model, across, up, side) {
  const between = ([from, to], step) => from + ((to - from) * step) / (side - 1);
  const typical = typicalRow(model);
  return Array.from({ length: side * side }, (_, point) => ({
    ...typical,
    [across.label]: between(across.range, point % side),
    [up.label]: between(up.range.toReversed(), Math.floor(point / side)),
  }));
}

/** Cells come as the file had them. Only plain numbers within training's range are drawn. */
function pointsOf(model, rows, features) {
  const numberOf = (cell) =>
    Number(
      String(cell ?? "")
        .trim()
        .replace(",", ".") || NaN,
    );
  const keyOf = (cell) =>
    Number.isNaN(numberOf(cell)) ? String(cell).trim().toLowerCase() : numberOf(cell);
  const colours = new Map(model.classes.map((label) => [keyOf(label), classColour(model, label)]));
  return rows
    .map((row) => ({
      at: features.map(({ name }) => numberOf(row[name])),
      colour: colours.get(keyOf(row[model.params.target ?? "y"])) ?? GREY,
    }))
    .filter(({ at }) => features.every(({ min, max }, axis) => at[axis] >= min && at[axis] <= max));
}
