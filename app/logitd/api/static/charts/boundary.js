// The decision boundary over two numeric features, with the others held at typical values.

import { call } from "../lib/api.js";
import { fill, h, svg } from "../lib/dom.js";
import { path } from "../lib/format.js";
import { typicalRow } from "../lib/rows.js";
import { card, select, slot } from "../lib/widgets.js";
import { chart, classColour, legend } from "./chart.js";
import { dotsOf, sampleRows } from "./dots.js";
import { paintRegions } from "./regions.js";

const MOST_CELLS = 100_000;
const MOST_LABELS = 8;
const MOST_OPTIONS = 200;

export function boundaryCard(model, coefficients) {
  const numeric = model.features.filter(({ type, min, max }) => type === "numeric" && max > min);
  if (numeric.length < 2) return null;
  const rows = sampleRows(model);
  const place = slot();
  const show = () =>
    place.show(() =>
      boundary(
        model,
        pickers.map((p) => numeric[names.indexOf(p.value)]),
        rows,
      ),
    );
  const names = numeric.map((feature) => feature.name);
  const strongest = byStrength(names, coefficients.items);
  const pickers = ["Across", "Up"].map((label, axis) =>
    picker(names, { "aria-label": label, onchange: show }, strongest[axis]),
  );
  show();
  return card("Decision boundary", pickers, place);
}

/** Thousands of options take long to lay out, so they wait until someone reaches for them. */
function picker(names, attributes, chosen) {
  if (names.length <= MOST_OPTIONS) return select(names, attributes, chosen);
  const element = select([chosen], attributes);
  const complete = () => {
    if (element.length === 1) fill(element, [...select(names, {}, chosen).options]).value = chosen;
  };
  for (const event of ["pointerdown", "focus"]) element.addEventListener(event, complete);
  return element;
}

function byStrength(names, items) {
  const sizes = new Map(names.map((name) => [name, 0]));
  for (const { term, effect } of items.filter((item) => sizes.has(item.term))) {
    sizes.set(term, sizes.get(term) + effect);
  }
  return names.toSorted((a, b) => sizes.get(b) - sizes.get(a));
}

async function boundary(model, features, sampling) {
  if (features[0] === features[1]) return h("p.empty", "Choose two different features.");
  const [across, up] = features.map(({ name, min, max }) => {
    const margin = (max - min) / 25;
    return { label: name, range: [min - margin, max + margin] };
  });
  const affordable = Math.sqrt(MOST_CELLS / (model.features.length + model.classes.length));
  const side = Math.max(Math.min(Math.floor(affordable), 40), 4);
  const json = { rows: grid(model, across, up, side), monitor: false };
  const { predictions } = await call("POST", path`models/${model.id}/predict`, { json });
  const canvas = paintRegions(model, predictions, side);
  const sample = await sampling;
  const points = dotsOf(model, sample, features);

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
    points.length > 0 && "Dots are rows from all over the table.",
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
