// What the form calls the API's fields.

import { count, shown, words } from "../lib/format.js";
import { facts } from "../lib/widgets.js";

const SHOWN_ITEMS = 8;
const LONG = 60;
// Any other field goes by its own name.
const LABELS = new Map(
  Object.entries({
    alpha: "Penalty strength",
    class_weight: "Class weights",
    decimal: "Decimal mark",
    exclude: "Left out",
    fit_intercept: "Intercept",
    l1_ratio: "Share of L1",
    max_iter: "Most iterations",
    missing: "Missing values",
    monotone: "Direction",
    na_values: "Cells that mean missing",
    ordinal: "Ordered classes",
    skip_rows: "Rows to skip",
    tol: "Tolerance",
    weight_kind: "Kind of weights",
  }),
);

export const labelOf = (field) => LABELS.get(field) ?? words(field);

/** A request, to read. */
export function choiceList(request) {
  const list = facts(Object.entries(request).map(([name, value]) => [labelOf(name), told(value)]));
  for (const fact of list.children) fact.classList.toggle("across", fact.textContent.length > LONG);
  return list;
}

export function told(value) {
  if (typeof value !== "object" || value === null) return String(value);
  const items = Array.isArray(value)
    ? value.map((item) => (Array.isArray(item) ? item.join(" × ") : shown(item)))
    : Object.entries(value).map(([name, each]) => `${name}: ${told(each)}`);
  const more = items.length > SHOWN_ITEMS ? ` and ${count(items.length - SHOWN_ITEMS)} more` : "";
  return items.slice(0, SHOWN_ITEMS).join(", ") + more || "default";
}
