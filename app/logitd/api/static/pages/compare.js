// Several models side by side.

import { CURVES, curvePicture, lossPicture } from "../charts/pictures.js";
import { find } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, counted, number, path, refOf } from "../lib/format.js";
import { card, empty, heading, listTable, notice, select, slot, whole } from "../lib/widgets.js";
import { MOST_COMPARED, modelColumns } from "./lists.js";

const ACROSS = { iteration: "By iteration", seconds: "By time" };
// Near the optimum every curve looks flat. The logarithm of what is left tells them apart.
const UP = { loss: "Loss", gap: "Gap to the lowest loss" };

export async function comparePage({ query }) {
  const refs = [...new Set(query.getAll("model"))].slice(0, MOST_COMPARED);
  const found = await Promise.all(refs.map((ref) => find(path`models/${ref}?full=true`)));
  const models = found.filter(Boolean);
  const gone = refs.length - models.length;
  const deleted =
    gone > 0 && notice("warn", "Incomplete", `Without ${counted(gone, "deleted model")}.`);
  const title = heading("Compare models", "Metrics and curves are on each model's held-out rows.");
  if (!models.length) {
    return [title, deleted, empty("Tick some ", h("a", { href: "#/models" }, "models"), ".")];
  }
  const columns = [
    ...modelColumns(),
    ["Objective", ({ fit }) => number(fit.objective, 6), "number"],
    ["Iterations", ({ fit }) => count(fit.iterations), "number"],
    ["Seconds", ({ fit }) => number(fit.seconds, 2), "number"],
  ];
  return [
    title,
    deleted,
    unvalidated(models),
    h("div.card", listTable(columns, models)),
    lossCard(models),
    classCurves(models),
  ];
}

function unvalidated(models) {
  const names = models.filter(({ metrics }) => !metrics.validation).map(refOf);
  const text = " are on training rows, which flatter a model. The legends mark them.";
  const told = ["The curves of ", whole(names.join(", ")), text];
  return names.length > 0 && notice("warn", "No validation", told);
}

function lossCard([first, ...others]) {
  const place = slot();
  const onchange = () => {
    const axes = pickers.map(({ name, value }) => [name, value]);
    const query = [...others.map(({ id }) => ["compare", id]), ...axes];
    place.show(() => lossPicture(path`models/${first.id}`, query));
  };
  const pickers = [
    select(Object.entries(UP), { name: "y", "aria-label": "Up", onchange }),
    select(Object.entries(ACROSS), { name: "x", "aria-label": "Across", onchange }),
  ];
  onchange();
  return card("Loss", pickers, place);
}

function classCurves(models) {
  const scored = (model) => (model.positive_class === null ? model.classes : model.positive_class);
  const classes = [...new Set(models.flatMap(scored))];
  const draw = (name) =>
    ["roc", "precision_recall", "calibration"].map((kind) => {
      const picture = slot(() => curvePicture(kind, models, name));
      return card(CURVES[kind], h("small", name), picture);
    });
  const place = h("div.columns.thirds", draw(classes[0]));
  const onchange = ({ target }) => fill(place, draw(target.value));
  return [
    classes.length > 1 && h("label.row", "Curves for the class", select(classes, { onchange })),
    place,
  ];
}
