// Form controls made from a parameter's schema. The server reads and checks their text.

import { h } from "./dom.js";
import { choices, defaultOf, variants } from "./openapi.js";
import { field, prose, select, suggestingField } from "./widgets.js";

const EXAMPLES = { array: "[…, …]", object: '{"name": "value"}' };

export function parameterField([name, schema], columns = []) {
  const kinds = variants(schema);
  const options = kinds.flatMap((kind) =>
    kind.type === "boolean" ? ["true", "false"] : choices(kind),
  );
  const given = defaultOf(schema);
  const standard = typeof given === "object" ? undefined : given?.toString();
  const help = prose(schema.description ?? "");
  if (kinds.every((kind) => kind.type === "boolean" || choices(kind).length)) {
    // The default is sent as nothing: the server refuses a parameter that it would ignore.
    const others = options.filter((option) => option !== standard);
    return field(name, select([["", standard ?? "default"], ...others], { name }), help);
  }
  const suggestions = schema.description?.startsWith("A column") ? columns : options;
  const placeholder = standard ?? EXAMPLES[kinds[0].type];
  return suggestingField(name, { name, placeholder }, suggestions, help);
}

export function moreParameters(title, fields, columns) {
  const controls = fields.map((entry) => parameterField(entry, columns));
  return h("details.card", h("summary", title), h("div.fields.wide", controls));
}

export const filledIn = (form) => [...new FormData(form)].filter(([, value]) => value !== "");
