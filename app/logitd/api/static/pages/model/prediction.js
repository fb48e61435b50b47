// A form to try a row. Cells go to the server as they are typed, and it alone reads them.

import { call, get } from "../../lib/api.js";
import { curl } from "../../lib/curl.js";
import { fill, h } from "../../lib/dom.js";
import { count, path, refOf } from "../../lib/format.js";
import { allowed, currentKey } from "../../lib/key.js";
import { card, failure, field, reveal, select, slot, snippet } from "../../lib/widgets.js";
import { worded } from "../../lib/wording.js";
import { explanation, verdict } from "./answer.js";
import { afterTyping, matches, notes, searchField } from "./parts.js";

const FEW_FIELDS = 12;
const MOST_FIELDS = 60;
const SHORT_LEVEL = 24;
const MOST_REASONS = 4;

/** `effects` put the most important features first. */
export async function predictionCard(model, effects) {
  const row = new Map(Object.entries(await startingRow(model)));
  const features = new Map(model.features.map((feature) => [feature.name, feature]));
  const ranked = row.size > FEW_FIELDS ? effects.flatMap((effect) => effect.columns) : [];
  const names = [...new Set([...ranked, ...features.keys(), ...row.keys()])];
  const [brief, why, command] = [slot(), h("div.stack.why"), h("div.command")];
  brief.classList.add("brief");
  brief.ariaLive = "polite";

  let [problems, asked] = [[], 0];
  async function predict() {
    const [rows, mine] = [[Object.fromEntries(row)], ++asked];
    const withKey = Boolean(currentKey());
    fill(
      command,
      snippet(curl("POST", path`models/${refOf(model)}/predict`, { json: { rows }, withKey })),
    );
    const { answer, error } = await ask(model, rows);
    if (mine !== asked) return;
    problems = error
      ? [{ ...error, detail: error.message, columns: [error.column] }]
      : answer.warnings;
    // The answer lies above the fields on a phone, so it takes its room before a remark is revealed.
    await brief.show(() => (error ? failure(error) : verdict(model, answer)));
    fill(why, answer && explanation(model, answer));
    fields.forEach(remark);
  }
  const predictSoon = afterTyping(predict);

  const fields = new Map();
  function remark(element, name) {
    const own = problems.filter(({ columns }) => columns?.includes(name));
    fill(
      element.lastChild,
      own.map(({ detail }) => worded(detail)),
    );
    if (own.length && element.matches(":focus-within")) reveal(element);
  }
  function fieldOf(name) {
    if (!fields.has(name)) {
      const element = cellField(name, features.get(name), row.get(name), (cell) => {
        row.set(name, cell || null);
        predictSoon();
      });
      element.append(h("small.remark"));
      remark(element, name);
      fields.set(name, element);
    }
    return fields.get(name);
  }

  const form = h("div.stack.cells");
  const start =
    [...row.values()].some(Boolean) && "Numbers start at their mean, and levels at the commonest";
  function show() {
    const found = names.filter((name) => matches(name, search));
    const cut = `The ${MOST_FIELDS} most important of ${count(found.length)}. Search for any other`;
    const shown = found.slice(0, MOST_FIELDS).map(fieldOf);
    const list = h("div.fields", { class: found.length > FEW_FIELDS && "many" }, shown);
    fill(form, list, notes(found.length > MOST_FIELDS && cut, start));
  }
  const search = searchField("Find a feature", show);
  search.hidden = names.length <= FEW_FIELDS;
  show();
  predict();
  return card("Try a prediction", search, h("div.trying", brief, form, why, command));
}

/** A key that may only predict is told no value of the training table. */
async function startingRow({ id, features, params: { offset } }) {
  if (allowed("train")) return (await get(path`models/${id}/row`)).row;
  const cells = features.map(({ name }) => [name, null]);
  return Object.fromEntries(offset ? [...cells, [offset, "0"]] : cells);
}

async function ask({ id, positive_class }, rows) {
  const json = { rows, explain: true, interval: positive_class !== null, monitor: false };
  if (json.interval) json.reasons = MOST_REASONS;
  try {
    const { predictions } = await call("POST", path`models/${id}/predict`, { json });
    return { answer: { warnings: [], ...predictions[0] } };
  } catch (error) {
    return { error };
  }
}

function cellField(name, { type, levels } = {}, cell, onChange) {
  const typed = {
    placeholder: "(missing)",
    autocomplete: "off",
    oninput: ({ target }) => onChange(target.value),
  };
  if (type === "text") {
    const element = field(
      name,
      h("textarea", { ...typed, rows: 4, placeholder: "Type or paste a text" }, cell),
    );
    element.classList.add("long");
    return element;
  }
  if (!levels?.length) return field(name, h("input", { ...typed, value: cell }));

  // A model lists only its commonest levels, and a caller may send one that it has never seen.
  const other = h("input", { ...typed, hidden: true, "aria-label": `Another value of ${name}` });
  const oninput = ({ target }) => {
    other.hidden = target.selectedIndex < target.length - 1;
    onChange(other.hidden ? target.value : other.value);
  };
  const options = [["", "(missing)"], ...levels, ["", "Another value…"]];
  const element = field(name, select(options, { oninput }, cell));
  element.classList.toggle(
    "long",
    levels.some((level) => level.length > SHORT_LEVEL),
  );
  element.append(other);
  return element;
}
