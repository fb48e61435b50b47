// The options for reading a file.

import { h } from "../lib/dom.js";
import { formFields } from "../lib/openapi.js";
import { parameterField } from "./controls.js";
import { section } from "./parameters.js";

export async function readingFields() {
  return (await formFields("/datasets")).map(([name]) => name).filter((name) => name !== "dataset");
}

/** A request as two: its options for reading the file, and the rest. */
export function split(request, reading) {
  const part = (isOption) =>
    Object.fromEntries(
      Object.entries(request).filter(([name]) => reading.includes(name) === isOption),
    );
  return [part(true), part(false)];
}

/** `source` is how a stored file was read. */
export function readingSection(draft, reading, source = {}, ...footer) {
  const control = (name) => {
    const suggestions = name === "sheet" ? source.other_sheets : [];
    const placeholder = source[name] === "\t" ? "tab" : source[name];
    return parameterField(draft, name, { suggestions, placeholder });
  };
  const controls = h("div.fields.wide", reading.map(control));
  return section(draft, "How to read the file", reading, controls, footer);
}
