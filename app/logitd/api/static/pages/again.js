// Training again: an earlier model's choices, put back into the form.

import { defaultOf } from "../lib/openapi.js";

// Training works these out from the other choices, so the earlier values may no longer suit.
const WORKED_OUT = [
  "alpha",
  "learning_rate",
  "max_iter",
  "reference_class",
  "reference_levels",
  "schedule",
  "tol",
  "validation",
];

export function restoreColumns(columns, { features }) {
  const types = new Map(features.map(({ name, type }) => [name, type]));
  for (const column of columns) {
    column.used = types.has(column.name);
    column.as = types.get(column.name) ?? column.type;
  }
}

/** Fields that are given a value come into view, so that none applies unseen. */
export function restoreParameters(form, fields, { params }) {
  for (const [name, schema] of fields.filter(([name]) => !WORKED_OUT.includes(name))) {
    const [control, value] = [form.elements[name], params[name] ?? null];
    if (!control || value === null || value === defaultOf(schema)) continue;
    control.value = typeof value === "string" ? value : JSON.stringify(value);
    control.closest("details")?.setAttribute("open", "");
  }
}
