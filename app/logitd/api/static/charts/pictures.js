// Charts that the server draws, as it does for a model's document.

import { blob } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { path } from "../lib/format.js";
import { card, select, slot } from "../lib/widgets.js";

export const CURVES = {
  roc: "ROC",
  precision_recall: "Precision and recall",
  gains: "Gains",
  calibration: "Calibration",
};
const FIRST_EFFECTS = 6;

/** In the page itself, so that its text takes the page's colour. The server escapes users' text. */
async function picture(id, name, query) {
  const file = await blob("GET", path`models/${id}/${name}.svg?` + new URLSearchParams(query));
  const drawing = new DOMParser().parseFromString(await file.text(), "image/svg+xml");
  return h("div.picture", drawing.documentElement);
}

/** Of one model's classes, or of one class in several models. */
export function curvePicture(kind, [first, ...others], label = undefined) {
  const query = [["kind", kind], ...others.map(({ id }) => ["compare", id])];
  return picture(first.id, "curves", label === undefined ? query : [...query, ["class", label]]);
}

export function effectsCard({ id }, { items }) {
  const names = [...new Set(items.filter((item) => item.points.length).map((item) => item.name))];
  const figure = async (name) =>
    h("div.stack", h("h3", h("bdi", name)), await picture(id, "effects", { name }));
  const draw = async (shown) => h("div.columns.thirds", await Promise.all(shown.map(figure)));
  const first = () => draw(names.slice(0, FIRST_EFFECTS));
  const place = slot(first);
  const onchange = ({ target }) => place.show(target.value ? () => draw([target.value]) : first);
  const others =
    names.length > FIRST_EFFECTS &&
    select([["", "The most important"], ...names], { "aria-label": "Effect", onchange });
  const note = h("small", "Log-odds from the training average. Each has its own scale.");
  return card("Effects", others, place, note);
}
