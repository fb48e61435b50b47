// The coefficients, as a table with each effect and its interval drawn.

import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { card, clip, prose, select, table } from "../lib/widgets.js";
import { colourOf } from "./chart.js";

const MOST_ROWS = 150;
const MOST_LOADED = 20_000;
const MOST_REFERENCES = 12;

const termLimit = ({ classes }) =>
  Math.ceil(MOST_LOADED / (classes.length > 2 ? classes.length : 1));
export const coefficientsQuery = (model) => `coefficients?limit=${termLimit(model)}`;

export function coefficientsCard(model, { items, reason, method }) {
  const sorted = items.toSorted((a, b) => b.effect - a.effect);
  const classes = [...new Set(items.map((item) => item.class))];
  const place = h("div.stack.coefficients");

  const show = () => {
    const sought = filter.value.toLowerCase();
    const found = sorted.filter(
      (item) => item.class === label.value && item.term.toLowerCase().includes(sought),
    );
    const rows = found.slice(0, MOST_ROWS);
    const list = table(columns(rows), rows);
    list.classList.add("tall");
    const notes = [
      found.length > rows.length && `The ${rows.length} largest of ${count(found.length)}.`,
      items.length > termLimit(model) * classes.length && "The smallest terms are only in the API.",
      "A numeric feature's effect is drawn over its whole range.",
      ...references(model),
      ...new Set([reason, ...rows.map((item) => item.reason)]),
      method && `Intervals: ${method}.`,
    ];
    fill(place, list, h("small", prose(notes.filter(Boolean).join(" "))));
  };
  const filter = h("input", {
    type: "search",
    placeholder: "Find a term",
    "aria-label": "Find a term",
    oninput: show,
  });
  const label = select(classes, {
    "aria-label": "Class",
    hidden: classes.length < 2,
    onchange: show,
  });
  show();
  return card("Coefficients", [label, filter], place);
}

/** What the odds are against. Without it, a level's or a class's figures cannot be read. */
function references({ classes, params: { reference_class, reference_levels } }) {
  const levels = Object.entries(reference_levels ?? {}).map((pair) => pair.join("="));
  const named = levels.slice(0, MOST_REFERENCES).join(", ");
  return [
    classes.length > 2 && reference_class && `Reference class: ${reference_class}.`,
    named && `Reference levels: ${named}${levels.length > MOST_REFERENCES ? ", …" : "."}`,
  ];
}

/** The ratio for one small unit is close to 1, and must not read as 1. */
const ratioDigits = (ratio) => (Math.abs(ratio - 1) < 0.01 ? 6 : 3);

function columns(rows) {
  const ends = (item) =>
    [item.estimate, item.ci_low ?? 0, item.ci_high ?? 0].map((end) => end * item.scale);
  const widest = Math.max(...rows.flatMap(ends).map(Math.abs)) * 1.08 || 1;
  const inferred = rows.some((item) => item.std_error !== null);
  const effect = (item) => {
    if (item.scale === null) return null;
    const [estimate, low, high] = ends(item).map((end) => end / widest);
    const [from, to] = inferred ? [low, high] : [Math.min(estimate, 0), Math.max(estimate, 0)];
    return h(
      "span.effect",
      { style: { "--colour": colourOf(estimate < 0 ? 1 : 0) } },
      h("i", { style: { "--from": from, "--to": to } }),
      h("b", { style: { "--from": estimate } }),
    );
  };
  const interval = (item) =>
    item.std_error === null ? number(null) : `${number(item.ci_low)} to ${number(item.ci_high)}`;
  const pValue = ({ p_value }) =>
    p_value !== null && p_value < 0.001 ? "<0.001" : number(p_value, 2);
  return [
    ["Term", (item) => clip(item.term)],
    ["Effect", effect],
    ["Estimate", (item) => number(item.estimate), "number"],
    inferred && ["95% interval", (item) => h("span.muted", interval(item)), "number"],
    ["Odds ratio", ({ odds_ratio }) => number(odds_ratio, ratioDigits(odds_ratio)), "number"],
    inferred && ["p", pValue, "number"],
  ].filter(Boolean);
}
