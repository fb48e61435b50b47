// How well a model does: ROC, precision and recall, calibration, and the confusion matrix.

import { fill, h } from "../lib/dom.js";
import { count, fixed } from "../lib/format.js";
import { card, clip, select, table } from "../lib/widgets.js";
import { GREY, classColour, lineChart } from "./chart.js";

const MOST_LINES = 8;
const MOST_CLASSES = 12;
const DIAGONAL = {
  colour: GREY,
  dashed: true,
  points: [
    [0, 0],
    [1, 1],
  ],
};

// Each curve: its title, then the field and the label of each axis.
const CURVES = {
  roc: ["ROC", "fpr", "False positive rate", "tpr", "True positive rate"],
  precision_recall: ["Precision and recall", "recall", "Recall", "precision", "Precision"],
  calibration: ["Calibration", "predicted", "Predicted probability", "observed", "Observed share"],
};

/** Series are {label, colour, curves}. */
function curveChart(kind, series) {
  const [title, across, xLabel, up, yLabel] = CURVES[kind];
  const lines = series.map(({ label, colour, curves }) => {
    const points = curves[kind].map((point) => [point[across], point[up]]);
    return { label, colour, points, ...(kind === "calibration" && bubbles(curves.calibration)) };
  });
  const axes = { x: { label: xLabel, range: [0, 1] }, y: { label: yLabel, range: [0, 1] } };
  const guide = kind === "precision_recall" ? { ...DIAGONAL, points: [] } : DIAGONAL;
  return lineChart([guide, ...lines], { title, ...axes });
}

/** A bin of a few rows says little, so its dot is small. */
function bubbles(bins) {
  const heaviest = Math.max(...bins.map((bin) => bin.weight));
  const dot = (bin) => [bin.predicted, bin.observed, 2 + 6 * Math.sqrt(bin.weight / heaviest)];
  return { faint: true, dots: bins.map(dot) };
}

export const curveCard = (kind, series, note) =>
  card(CURVES[kind][0], h("small", note), curveChart(kind, series));

export function qualityCards(model, { train, validation }) {
  const note = validation ? "Held-out rows" : "Training rows";
  const series = Object.entries(validation ?? train)
    .slice(0, MOST_LINES)
    .map(([label, curves]) => ({ label, curves, colour: classColour(model, label) }));
  const ranking = h("div.stack", curveChart("roc", series));
  const kinds = ["roc", "precision_recall"].map((kind) => [kind, CURVES[kind][0]]);
  const onchange = ({ target }) => fill(ranking, curveChart(target.value, series));
  const partial =
    model.classes.length > MOST_LINES && h("small", `The first ${MOST_LINES} classes.`);
  const metrics = model.metrics.validation ?? model.metrics.train;
  const errors =
    model.classes.length <= MOST_CLASSES ? confusion(model.classes, metrics) : byClass(metrics);
  return [
    card("Ranking", select(kinds, { "aria-label": "Curve", onchange }), ranking, partial),
    curveCard("calibration", series, "Larger dots hold more rows"),
    card("Confusion matrix", h("small", note), errors),
  ];
}

function confusion(classes, { confusion_matrix }) {
  const row = (counts, actual) => {
    const total = counts.reduce((sum, value) => sum + value) || 1;
    const cell = (value, predicted) =>
      h(
        "td",
        { class: predicted === actual ? "accent" : "bad", style: { "--share": value / total } },
        count(value),
      );
    return h("tr", h("th", { scope: "row" }, clip(classes[actual])), counts.map(cell));
  };
  const head = h(
    "tr",
    h("th"),
    classes.map((label) => h("th", clip(label))),
  );
  const body = h("tbody", confusion_matrix.map(row));
  return [
    h(
      "div.scroll",
      h("table.confusion", { style: { "--classes": classes.length } }, h("thead", head), body),
    ),
    h("small", "True classes down, predicted across."),
  ];
}

function byClass({ per_class }) {
  const columns = [
    ["Class", ([label]) => clip(label)],
    ["Precision", ([, metrics]) => fixed(metrics.precision), "number"],
    ["Recall", ([, metrics]) => fixed(metrics.recall), "number"],
  ];
  const list = table(columns, Object.entries(per_class));
  list.classList.add("tall");
  return [h("small", "Too many classes to draw; here is each on its own."), list];
}
