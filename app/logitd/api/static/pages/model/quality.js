// How well a model does, and how it was fitted.

import { CURVES, curvePicture, fitting, lossPicture, picture } from "../../charts/pictures.js";
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, number, path, words } from "../../lib/format.js";
import { badge, card, select, slot } from "../../lib/widgets.js";
import { worded } from "../../lib/wording.js";
import { FEW_CLASSES, confusionTable } from "./confusion.js";
import { classPicker, notes } from "./parts.js";

const CLASSES_TOGETHER = 8;
const HALF_PAGE = 570;

export function qualityCards(model) {
  const { classes, metrics } = model;
  const rows = h("small", metrics.validation ? "Held-out rows" : "Training rows");
  const matrix = card(
    "Confusion matrix",
    rows,
    confusionTable(classes, metrics.validation ?? metrics.train),
  );
  const kinds = Object.entries(CURVES).filter(([kind]) => kind !== "calibration");
  const curves = [
    curveCard(model, "Ranking", kinds),
    curveCard(model, "Calibration", [["calibration", ""]], "Larger dots hold more rows"),
  ];
  const boundary = boundaryCard(model);
  const inThirds = !boundary && classes.length <= FEW_CLASSES;
  return h("div.columns", { class: inThirds && "thirds" }, curves, matrix, boundary);
}

function curveCard(model, title, kinds, note = undefined) {
  const draw = () => curvePicture(kind.value, [model], label.value);
  const onchange = () => place.show(draw);
  const kind = select(kinds, { "aria-label": "Curve", hidden: kinds.length < 2, onchange });
  const several = model.classes.length > 2 ? model.classes : [];
  const all = several.length <= CLASSES_TOGETHER ? [["", "All classes"]] : [];
  const label = classPicker([...all, ...several], onchange);
  const place = slot(draw);
  return card(title, [kind, label], place, notes(note));
}

function boundaryCard({ id, features }) {
  const numeric = features.filter(({ type, min, max }) => type === "numeric" && max > min);
  if (numeric.length < 2) return null;
  const draw = () => {
    const [x, y] = pickers.map((picker) => picker.value);
    const query = Object.entries({ x, y, width: fitting(HALF_PAGE) });
    return picture(path`models/${id}/boundary`, query);
  };
  const pickers = ["Across", "Up"].map((label) =>
    select([["", `${label}: automatic`], ...numeric.map((feature) => feature.name)], {
      "aria-label": label,
      onchange: () => place.show(draw),
    }),
  );
  const place = slot(draw);
  return card("Decision boundary", pickers, place);
}

export function checksCard({ id }) {
  const place = slot(async () => {
    const { items } = await get(path`models/${id}/diagnostics`);
    const check = ({ name, status, detail }) =>
      h("div", h("p.row.spread", words(name), badge(status, status)), h("small", worded(detail)));
    return h("div.checks", items.map(check));
  });
  return card("Diagnostics", null, place);
}

export function lossCard({ id, fit: { solver, iterations, seconds, converged } }) {
  const outcome = [
    h("small", `${solver} · ${counted(iterations, "iteration")} · ${number(seconds, 2)} s`),
    converged ? badge("converged", "good") : badge("not converged", "warn"),
  ];
  const place = slot(() => lossPicture(path`models/${id}`, [], { width: HALF_PAGE }));
  return card("Loss", outcome, place);
}
