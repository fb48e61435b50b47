// The options for reading a file.

import { h } from "../lib/dom.js";
import { readingFields } from "../lib/openapi.js";
import { parameterField } from "./controls.js";
import { section } from "./parameters.js";

/** A request as two: its options for reading the file, and the rest. */
export function split(request) {
  const reading = readingFields();
  const part = (isOption) =>
    Object.fromEntries(
      Object.entries(request).filter(([name]) => reading.includes(name) === isOption),
    );
  return [part(true), part(false)];
}

/** `source` is how a stored file was read. */
export function readingSection(draft, source = {}, ...footer) {
  const control = (name) => {
    const suggestions = name === "sheet" ? source.other_sheets : [];
    const placeholder = source[name] === "\t" ? "tab" : source[name];
    return parameterField(draft, name, { suggestions, placeholder });
  };
  const controls = h("div.fields.wide", readingFields().map(control));
  return section(draft, "How to read the file", readingFields(), controls, footer);
}
