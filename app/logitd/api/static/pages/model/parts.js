// What the cards of a model's page have in common.

import { h } from "../../lib/dom.js";
import { firstOf, number } from "../../lib/format.js";
import { searchBox, select } from "../../lib/widgets.js";
import { worded } from "../../lib/wording.js";

const TYPING_PAUSE_MS = 150;
const NAMED_ROWS = 3;

export const isOrdinal = (model) => "ranked_probability_score" in model.metrics.train;

/** The classes that have coefficients and effects of their own, if there are several. */
export const scoredClasses = (model) =>
  model.positive_class !== null || isOrdinal(model)
    ? []
    : model.classes.filter((label) => label !== model.params.reference_class);

export const classPicker = (options, onchange) =>
  select(options, {
    class: "classes",
    "aria-label": "Class",
    hidden: options.length < 2,
    onchange,
  });

/** `work` waits for a pause in the calls. */
export function afterTyping(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, TYPING_PAUSE_MS);
  };
}

export const searchField = (label, work) => searchBox(label, { oninput: afterTyping(work) });

export const matches = (text, field) => text.toLowerCase().includes(field.value.toLowerCase());

const stopped = (sentence) => sentence.replace(/\.?$/, ".");

/** Each with its full stop. A text is shown as it is, since it may hold a user's. */
export function notes(...sentences) {
  const given = sentences.flat().filter(Boolean);
  const told = given.map((each, at) => [at > 0 && " ", each instanceof Node ? each : stopped(each)]);
  return told.length > 0 && h("small", told);
}

/** A sentence of the server's, if there is one, for `notes`. */
export const serverNote = (text, lead = "") => text && h("span", lead, worded(stopped(text)));

/** Why some rows have no inference, each reason after the first rows that it is for. */
export function rowReasons(rows, nameOf, common) {
  const own = rows.filter(({ reason }) => reason && reason !== common);
  return [...Map.groupBy(own, ({ reason }) => reason)].map(
    ([reason, some]) => serverNote(reason, `${firstOf(some.map(nameOf), NAMED_ROWS)}: `),
  );
}

const pValue = ({ p_value: p }) => (p !== null && p < 0.001 ? "<0.001" : number(p, 2));
export const P_COLUMN = ["p", pValue, "number"];

/** A figure, above its interval if it has one. */
export const withInterval = (value, low, high, format = number) => [
  format(value),
  low !== null && high !== null && h("small.interval", `${format(low)} to ${format(high)}`),
];

/** A bar from zero, or a mark on its interval. Values run from -1 to 1. */
export const signedBar = (value, low = Math.min(value, 0), high = Math.max(value, 0)) =>
  h(
    "span.signed",
    { class: value < 0 && "below" },
    h("i", { style: { "--from": low, "--to": high } }),
    h("b", { style: { "--from": value } }),
  );

/** A long table scrolls within its card, also by keyboard. */
export function tall(scrolling) {
  scrolling.classList.add("tall");
  scrolling.tabIndex = 0;
  return scrolling;
}
