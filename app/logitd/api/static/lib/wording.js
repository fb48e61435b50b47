// What the forms call the API's fields, and the server's sentences in those words.

import { h } from "./dom.js";
import { words } from "./format.js";
import { formFields } from "./openapi.js";

// Any other field goes by its own name.
const LABELS = new Map(
  Object.entries({
    against: "Against",
    alpha: "Penalty strength",
    by: "By group",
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
// The fields that the table of columns sets, and what it calls them.
export const IN_TABLE = new Map([
  ["features", "the Use column"],
  ["exclude", "the Use column"],
  ["types", "the Type column"],
  ["transforms", "Transform"],
  ["monotone", "Direction"],
  ["reference_levels", "Reference level"],
]);
// Values that the form has other words for.
const VALUES = new Map([
  ["smooth", "curves"],
  ["bins", "bands"],
]);

export const labelOf = (field) => LABELS.get(field) ?? words(field);

// The server quotes users' text as Python does, and a backtick in that is only a backtick.
const QUOTED_OR_CODE = /(?<![\w`])('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)|`([^`]+)`/;

/** The server puts fields and code in backticks. `name(label, field)` stands for each field. */
export function worded(text, name = (label) => h("b", label)) {
  return text.split(QUOTED_OR_CODE).map((part, index) => {
    if (index % 3 < 2 || !part) return part;
    const [field, value] = part.split(": ");
    const isField = LABELS.has(field) || formFields("/train").has(field);
    if (!isField) return VALUES.get(part) ?? h("code", part);
    const label = name(IN_TABLE.get(field) ?? labelOf(field), field);
    return value && value !== "true" ? [label, `: ${VALUES.get(value) ?? value}`] : label;
  });
}
