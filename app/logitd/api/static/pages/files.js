// A form that sends a table to a model, and shows the answer beneath.

import { readable } from "../form/files.js";
import { formOf } from "../lib/api.js";
import { filledIn, h } from "../lib/dom.js";
import { formFields, optionsOf, readingFields } from "../lib/openapi.js";
import { field, meter, select, sendingForm, slot } from "../lib/widgets.js";
import { labelOf, worded } from "../lib/wording.js";

const UNREAD = ["ambiguous_file", "unreadable_file"];
const UNKNOWN_NAME = ["unknown_column", "not_found"];

/** `work(request, file)` sends the request, and resolves to what is shown. */
export function fileForm(verb, fields, work) {
  const [errors, outcome] = [slot(), slot()];
  const input = h("input", { type: "file", required: true });
  const reading = h("div.fields.wide", readingFields().map(control));
  const options = h("details", h("summary", "How to read it"), reading);

  async function submit() {
    const [file] = input.files;
    const given = filledIn(form);
    const onProgress = (share) =>
      outcome.show(() => [h("p.muted", share < 1 ? "Uploading" : "Working"), meter(share)]);
    let answer;
    try {
      await readable(() => file);
      answer = await work({ form: formOf([...given, ["file", file]]), onProgress }, file);
    } catch (error) {
      options.open ||= UNREAD.includes(error.code);
      (causeOf(error, form)?.closest(".field") ?? form).append(errors);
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

/** The refusal of a name that does not exist quotes it, but does not give its field. */
function causeOf({ field, code, detail }, form) {
  const isCause = ({ name, value }) =>
    field ? name === field : UNKNOWN_NAME.includes(code) && detail.includes(`'${value}'`);
  return [...form.elements].find(isCause);
}

function control(name) {
  const schema = formFields("/datasets").get(name);
  const allowed = optionsOf(schema).map(String);
  const input = allowed.length
    ? select([["", "Work it out"], ...allowed], { name })
    : h("input", { name, placeholder: "Work it out" });
  return field(labelOf(name), input, worded(schema.description));
}
