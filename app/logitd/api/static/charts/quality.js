// How well a model does: its curves, and the confusion matrix.

import { h } from "../lib/dom.js";
import { count, fixed } from "../lib/format.js";
import { card, clip, select, slot, table } from "../lib/widgets.js";
import { CURVES, curvePicture } from "./pictures.js";

const MOST_LINES = 8;
const MOST_CLASSES = 12;

export function curveCard(kind, models, note, label = undefined) {
  const picture = slot(() => curvePicture(kind, models, label));
  return card(CURVES[kind], h("small", note), picture);
}

export function qualityCards(model) {
  const note = model.metrics.validation ? "Held-out rows" : "Training rows";
  const ranking = slot(() => curvePicture("roc", [model]));
  const kinds = Object.entries(CURVES).filter(([kind]) => kind !== "calibration");
  const onchange = ({ target }) => ranking.show(() => curvePicture(target.value, [model]));
  const partial =
    model.classes.length > MOST_LINES && h("small", `The first ${MOST_LINES} classes.`);
  const metrics = model.metrics.validation ?? model.metrics.train;
  const errors =
    model.classes.length <= MOST_CLASSES ? confusion(model.classes, metrics) : byClass(metrics);
  return [
    card("Ranking", select(kinds, { "aria-label": "Curve", onchange }), ranking, partial),
    curveCard("calibration", [model], "Larger dots hold more rows"),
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
