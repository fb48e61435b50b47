// The parameters that most models leave alone, and the whole request as JSON.

import { curl } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { currentKey } from "../lib/key.js";
import { readingFields } from "../lib/openapi.js";
import { card, field, select, snippet } from "../lib/widgets.js";
import { labelOf } from "../lib/wording.js";
import { told } from "./choices.js";
import { bound, parameterField, placeFor, valueOf } from "./controls.js";
import { entries, isObject } from "./features.js";
import { interactionsField } from "./shape.js";

const ELSEWHERE = [
  ...["dataset", "from", "target", "positive_class", "ordinal", "trials", "name", "penalty"],
  ...["scorecard", "features", "exclude", "types", "transforms", "monotone", "reference_levels"],
];
// A last group has every other parameter, so a new one gets a control by itself.
const GROUPS = [
  ["Interactions and formula", ["interactions", "formula", "degree", "fit_intercept"]],
  ["Strength of the penalty", ["alpha", "l1_ratio", "standardize"]],
  [
    "Rows and classes",
    ["missing", "weights", "weight_kind", "offset", "class_weight", "reference_class"],
  ],
  [
    "Validation and threshold",
    ["validation", "folds", "group_by", "order_by", "threshold", "seed"],
  ],
];
const OWN_CONTROLS = new Map([
  ["interactions", interactionsField],
  ["formula", formulaField],
  ["threshold", thresholdField],
]);
// Each rule's label, the inputs that it needs, and the threshold that their values make.
const RULES = new Map([
  ["", ["At a probability", ["Probability"], (probability) => probability]],
  ["f1", ["For the best F1", [], () => "f1"]],
  ["recall", ["For a recall", ["Least recall"], (recall = 0.9) => ({ recall })]],
  ["precision", ["For a precision", ["Least precision"], (precision = 0.9) => ({ precision })]],
  [
    "cost",
    [
      "For the lowest cost",
      ["Cost of a false positive", "Cost of a false negative"],
      (fp = 1, fn = 1) => ({ cost: { fp, fn } }),
    ],
  ],
]);

export function parametersCard(draft) {
  const placed = [...ELSEWHERE, ...readingFields(), ...GROUPS.flatMap(([, names]) => names)];
  const others = [...draft.schemas.keys()].filter((name) => !placed.includes(name));
  const group = ([title, names]) => {
    const controls = names.map((name) => (OWN_CONTROLS.get(name) ?? parameterField)(draft, name));
    return section(draft, title, names, h("div.fields.wide", controls));
  };
  return card("More parameters", null, [...GROUPS, ["Solver and stopping", others]].map(group));
}

/** Even while it is closed it shows the values of its fields, so that none applies unseen. */
export function section(draft, title, names, ...content) {
  const given = () => names.filter((name) => name in draft.request);
  const value = (name) => `${labelOf(name)}: ${told(draft.request[name])}`;
  const values = draft.watch(h("small.given"), (place) =>
    fill(place, given().map(value).join(" · ")),
  );
  return h("details.section", h("summary", h("span", title), values), h("div.stack", content));
}

function formulaField(draft) {
  // With a formula the table has no ticks, and these two say what its `.` stands for.
  const forDot = ["features", "exclude"].map((name) =>
    draft.shownIf(parameterField(draft, name), () => draft.request.formula),
  );
  const formula = parameterField(draft, "formula");
  formula.classList.add("across");
  return [formula, forDot];
}

function thresholdField(draft) {
  const given = () => draft.request.threshold;
  const rule = () => (given() === "f1" ? "f1" : (entries(given())[0]?.[0] ?? ""));
  const numbers = () => {
    const inner = isObject(given()) ? given()[rule()] : given();
    return isObject(inner) ? [inner.fp, inner.fn] : [inner];
  };
  const options = [...RULES].map(([key, [label]]) => [key, label]);
  const start = (key) => draft.set({ threshold: RULES.get(key)?.[2]() });
  const inputs = [...RULES].map(([key, [, labels, make]]) =>
    labels.map((label, at) => {
      const input = h("input", { inputmode: "decimal", placeholder: key ? null : 0.5 });
      const write = (text) => draft.set({ threshold: make(...numbers().with(at, valueOf(text))) });
      bound(draft, input, () => numbers()[at], write);
      return draft.shownIf(h("label.argument", h("small", label), input), () => rule() === key);
    }),
  );
  const labelled = field(labelOf("threshold"), bound(draft, select(options), rule, start));
  labelled.append(...inputs.flat(), h("small", "From where a row is labelled positive."));
  return placeFor("threshold", labelled);
}

/** `body()` is what Train would send. */
export function requestSection(draft, body) {
  const text = h("textarea.json", { rows: 8, spellcheck: "false" });
  const write = (typed) => {
    const request = valueOf(typed);
    text.setCustomValidity(isObject(request) ? "" : "This is not a JSON object yet.");
    if (isObject(request)) draft.replace(request);
  };
  bound(draft, text, () => JSON.stringify(draft.request, null, 2), write);
  draft.watch(text, () => text === document.activeElement || text.setCustomValidity(""));
  const command = draft.watch(h("div"), (place) =>
    fill(place, snippet(curl("POST", "train", { json: body(), withKey: !!currentKey() }))),
  );
  const editor = field(
    "Request",
    text,
    "Every choice, as the API takes it. Edits change the form.",
  );
  const details = section(draft, "As JSON and curl", [], editor, command);
  // A closed section could not show what is wrong.
  text.addEventListener("invalid", () => (details.open = true));
  return details;
}
