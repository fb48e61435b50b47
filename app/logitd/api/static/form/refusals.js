// The server's sentences in the form: beside their cause, with controls where they name fields.

import { h, newId } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { notice, reveal } from "../lib/widgets.js";
import { IN_TABLE, worded } from "../lib/wording.js";

/** A warning or a problem, in which each field leads to its control. */
export function advice(draft, tone, { code, title = words(code), detail }, column) {
  const link = (label, field) => {
    if (!draft.schemas.has(field)) return h("b", label);
    const onclick = () => focus(placeOf(draft, field, column), field);
    const isTargetType = field === "types" && column === draft.request.target;
    const text = column && isTargetType ? "Each value is a class" : label;
    return h("button.link", { type: "button", onclick }, text);
  };
  return notice(tone, title, worded(detail, link));
}

export const clearRefusal = () => document.querySelector(".refusal")?.remove();

/** Resolves once `work` has. A Problem that it throws is shown at its cause, or in `fallback`. */
export async function refusable(draft, fallback, work) {
  clearRefusal();
  try {
    await work();
  } catch (error) {
    if (!error.title) throw error;
    showRefusal(draft, error, fallback);
  }
}

export function showRefusal(draft, problem, fallback) {
  const { field, column, code } = problem;
  const absent = code === "unknown_column" && document.querySelector(".absent:not([hidden])");
  const place = absent || placeOf(draft, field, column);
  const told = advice(draft, "bad", problem, column);
  const message = h("div.refusal", { role: "alert", id: newId() }, told);
  const leaveOut = () => {
    draft.set({ [field]: undefined });
    message.remove();
    focus(place, field);
  };
  if (code === "invalid_parameter" && field in draft.request && !IN_TABLE.has(field)) {
    told.append(" ", h("button.small", { type: "button", onclick: leaveOut }, "Clear it"));
  }
  (place?.querySelector(".notes") ?? place ?? fallback).append(message);
  focus(place, field)?.setAttribute("aria-describedby", message.id);
  reveal(message);
}

function placeOf(draft, field, column) {
  const marked = (name) => document.querySelector(`[data-field~="${name}"]`);
  if (field && !IN_TABLE.has(field)) return marked(field);
  // With a formula there are no ticks, and these two have controls of their own.
  if (draft.request.formula && ["features", "exclude"].includes(field)) {
    return document.querySelector(`[data-field="${field}"]`);
  }
  if (column && column === draft.request.target) {
    return marked(field === "types" ? "target_type" : "target");
  }
  return (draft.columns.has(column) && marked("columns").rowOf(column)) || marked(field);
}

function focus(place, field) {
  if (!place) return null;
  place.hidden = false;
  reveal(place);
  const controls = [...place.querySelectorAll("input, select, textarea, button")];
  const usable = controls.filter((control) => control.checkVisibility());
  const control = usable.find(({ name }) => name === field) ?? usable[0];
  control?.focus();
  return control;
}
