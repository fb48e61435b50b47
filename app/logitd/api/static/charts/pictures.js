// Charts. The server draws them all, as it does for a model's document.

import { blob } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { path } from "../lib/format.js";

export const CURVES = {
  roc: "ROC",
  precision_recall: "Precision and recall",
  gains: "Gains",
  calibration: "Calibration",
};
const NARROWEST = 280;
const PAGE_MARGINS = 78;

/** A width of up to `most` pixels, at which a picture's text need not shrink to fit the window. */
export const fitting = (most) => Math.max(Math.min(most, innerWidth - PAGE_MARGINS), NARROWEST);

/**
 * In the page itself, so that it takes the page's colours. The server escapes users' text.
 * `query` is [name, value] pairs, of which those with no value are left out.
 */
export async function picture(url, query, options) {
  const given = new URLSearchParams(query.filter(([, value]) => value));
  const file = await blob("GET", `${url}.svg?${given}`, options);
  const drawing = new DOMParser().parseFromString(await file.text(), "image/svg+xml");
  return h("div.picture", drawing.documentElement);
}

/** Of the job or the model at that address. */
export const lossPicture = (url, query = [], { width = 1200, ...options } = {}) =>
  picture(`${url}/loss`, [...query, ["width", fitting(width)]], options);

/** Of one model's classes, or of one class in several models. */
export function curvePicture(kind, [first, ...others], label = undefined) {
  const compared = others.map(({ id }) => ["compare", id]);
  return picture(path`models/${first.id}/curves`, [["kind", kind], ["class", label], ...compared]);
}
