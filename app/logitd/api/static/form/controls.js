// Controls that are bound to the draft. The server checks what they hold.

import { h } from "../lib/dom.js";
import { parseJson } from "../lib/json.js";
import { choices, defaultOf, optionsOf, variants } from "../lib/openapi.js";
import { field, select, suggestingField } from "../lib/widgets.js";
import { labelOf, worded } from "../lib/wording.js";
import { ROLES, ticking } from "./features.js";

/** The control shows `read()`, and gives each input to `write`. */
export function bound(draft, control, read, write) {
  const property = ["checkbox", "radio"].includes(control.type) ? "checked" : "value";
  const isText = property === "value" && !control.options;
  control.addEventListener("input", () => write(control[property]));
  return draft.watch(control, () => {
    if (isText && control === document.activeElement) return;
    const value = read() ?? "";
    control[property] = value;
    // A value that is none of the options would be sent unseen.
    if (control.selectedIndex === -1) control.append(h("option", { value, selected: true }, value));
  });
}

/** Marks an element as the place for refusals about these fields. */
export function placeFor(fields, element) {
  element.dataset.field = fields;
  return element;
}

export function checkbox(draft, label, help, read, write) {
  const box = bound(draft, h("input", { type: "checkbox" }), read, write);
  return h("div.field", h("label.choice", box, label), help && h("small", help));
}

/** A number, a list or an object as itself. Other text stays as typed, for the server to read. */
export function valueOf(text) {
  try {
    const value = parseJson(text);
    return value !== null && (typeof value === "object" || String(value) === text) ? value : text;
  } catch {
    return text;
  }
}

export const textOf = (value) => (typeof value === "object" ? JSON.stringify(value) : value);

/** A list is typed with commas, or as JSON where that would not do. */
export const listOf = (text) =>
  text.startsWith("[") || !text
    ? valueOf(text)
    : text.split(",").flatMap((item) => item.trim() || []);

export function listText(list) {
  const plain = Array.isArray(list) ? list.join(", ") : "";
  const survives = plain && JSON.stringify(listOf(plain)) === JSON.stringify(list.map(String));
  return survives ? plain : textOf(list);
}

/** The control that a parameter's schema calls for. */
export function parameterField(draft, name, { help, suggestions = [], placeholder } = {}) {
  const schema = draft.schemas.get(name);
  const kinds = variants(schema);
  const options = optionsOf(schema);
  const isAll = (type) => kinds.every((kind) => kind.type === type);
  const [parse, print] = isAll("array") ? [listOf, listText] : [valueOf, textOf];
  const read = () => print(draft.request[name]);
  const write = (text) => draft.set({ [name]: isAll("string") ? text : parse(text) });
  const standard = textOf(defaultOf(schema) ?? undefined);
  help ??= [h("code", name), ": ", worded(schema.description ?? "")];
  let labelled;
  if (ROLES.includes(name)) {
    labelled = field(labelOf(name), roleSelect(draft, name), help);
  } else if (kinds.every((kind) => kind.type === "boolean" || choices(kind).length)) {
    // The default is sent as nothing: the server refuses a parameter that it would ignore.
    const others = options.filter((option) => option !== standard).map(String);
    const control = select([["", standard === undefined ? "default" : `${standard}`], ...others]);
    bound(draft, control, () => (read() === standard ? "" : read()), write);
    labelled = field(labelOf(name), control, help);
  } else {
    placeholder ??= isAll("array") ? "Separated by commas" : standard;
    labelled = suggestingField(labelOf(name), { placeholder }, [...options, ...suggestions], help);
    bound(draft, labelled.querySelector("input"), read, write);
  }
  return placeFor(name, labelled);
}

export const columnSelect = (draft, none, attributes) =>
  select([["", none], ...draft.columns.keys()], attributes);

/** A column that gets a role loses its tick, and gets it back when the role moves on. */
function roleSelect(draft, role) {
  let unticked;
  const write = (name) => {
    const ticks = new Set(draft.features);
    if (unticked) ticks.add(unticked);
    unticked = draft.request.features && ticks.delete(name) && name;
    const request = { ...draft.request, [role]: name };
    draft.set({ [role]: name, ...(request.features && ticking({ ...draft, request }, ticks)) });
  };
  return bound(draft, columnSelect(draft, "None"), () => draft.request[role], write);
}
