// Several models side by side.

import { colourOf } from "../charts/chart.js";
import { lossChart, lossLine } from "../charts/loss.js";
import { curveCard } from "../charts/quality.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number, path, refOf } from "../lib/format.js";
import { card, empty, heading, select, table } from "../lib/widgets.js";
import { MODEL_COLUMNS } from "./lists.js";

const ACROSS = { iteration: "By iteration", seconds: "By time" };
// Near the optimum every curve looks flat. The logarithm of what is left tells them apart.
const UP = { loss: "Loss", gap: "Log10 of the gap to the lowest loss" };
const LEAST_GAP = 1e-10;

async function load(ref, index) {
  const parts = ["?full=true", "/loss"].map((part) => get(path`models/${ref}` + part));
  const [model, loss] = await Promise.all(parts);
  return { ...model, label: refOf(model), colour: colourOf(index), loss };
}

export async function comparePage({ query }) {
  const models = await Promise.all(query.getAll("model").map(load));
  if (!models.length)
    return empty("Tick some ", h("a", { href: "#/models" }, "models"), " to compare.");
  const columns = [
    ["", ({ colour }) => h("i.swatch", { style: { "--colour": colour } })],
    ...MODEL_COLUMNS,
    ["Objective", ({ fit }) => number(fit.objective, 6), "number"],
    ["Iterations", ({ fit }) => count(fit.iterations), "number"],
    ["Seconds", ({ fit }) => number(fit.seconds, 2), "number"],
  ];
  return [
    heading("Compare models", "Metrics and curves are on held-out rows, for models that had any."),
    h("div.card", table(columns, models)),
    lossCard(models),
    classCurves(models),
  ];
}

function lossCard(models) {
  const lowest = Math.min(...models.flatMap(({ loss }) => loss.items.map((item) => item.loss)));
  const withGap = (item) => ({ ...item, gap: Math.log10(Math.max(item.loss - lowest, LEAST_GAP)) });
  const place = h("div.stack");
  const onchange = () => {
    const [up, across] = pickers.map((picker) => picker.value);
    const lines = models.map(({ label, fit, colour, loss }) =>
      lossLine(`${fit.solver} ${label}`, colour, loss.items.map(withGap), { across, up }),
    );
    fill(place, lossChart(lines, { across, up: UP[up], height: 340 }));
  };
  const pickers = [
    select(Object.entries(UP), { "aria-label": "Up", onchange }),
    select(Object.entries(ACROSS), { "aria-label": "Across", onchange }),
  ];
  onchange();
  return card("Loss", pickers, place);
}

function classCurves(models) {
  const scored = (model) => (model.positive_class === null ? model.classes : model.positive_class);
  const classes = [...new Set(models.flatMap(scored))];
  const draw = (name) =>
    ["roc", "precision_recall", "calibration"].map((kind) => curveCard(kind, models, name, name));
  const place = h("div.columns.thirds", draw(classes[0]));
  const onchange = ({ target }) => fill(place, draw(target.value));
  return [
    classes.length > 1 && h("label.row", "Curves for the class", select(classes, { onchange })),
    place,
  ];
}
