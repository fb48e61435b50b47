// A form that sends a table to a model, and shows the answer beneath.

import { readable } from "../form/files.js";
import { labelOf } from "../form/labels.js";
import { formOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { choices, formFields, variants } from "../lib/openapi.js";
import { field, meter, prose, select, sendingForm, slot } from "../lib/widgets.js";

const UNREAD = ["ambiguous_file", "unreadable_file"];

/** `work(request, file)` sends the request, and resolves to what is shown. */
export function fileForm(verb, fields, work) {
  const [errors, outcome, reading] = [slot(), slot(), h("div.fields.wide")];
  const input = h("input", { type: "file", required: true });
  const options = h("details", { ontoggle: showOptions }, h("summary", "How to read it"), reading);

  async function showOptions() {
    const all = await formFields("/datasets");
    if (!reading.firstChild) fill(reading, all.filter(([name]) => name !== "dataset").map(control));
  }

  async function submit() {
    const [file] = input.files;
    const given = [...new FormData(form)].filter(([, value]) => value !== "");
    const onProgress = (share) =>
      outcome.show(() => [h("p.muted", share < 1 ? "Uploading" : "Working"), meter(share)]);
    let answer;
    try {
      await readable(() => file);
      answer = await work({ form: formOf([...given, ["file", file]]), onProgress }, file);
    } catch (error) {
      options.open ||= UNREAD.includes(error.code);
      throw error;
    } finally {
      outcome.show(() => answer);
    }
  }

  const button = h("p", h("button", verb));
  const content = [field("File", input), fields, options, button, errors];
  const form = sendingForm("form.stack", errors, submit, content);
  return [form, outcome];
}

function control([name, schema]) {
  const allowed = variants(schema).flatMap((kind) =>
    kind.type === "boolean" ? ["true", "false"] : choices(kind),
  );
  const input = allowed.length
    ? select([["", "Work it out"], ...allowed], { name })
    : h("input", { name, placeholder: "Work it out" });
  return field(labelOf(name), input, prose(schema.description));
}
