// What a model says about one row, and why.

import { h } from "../../lib/dom.js";
import { number, percent } from "../../lib/format.js";
import { meter, whole } from "../../lib/widgets.js";
import { isOrdinal, notes, signedBar } from "./parts.js";

const MOST_SHOWN = 6;
const LEAST_SHOWN = 0.005;

const largest = (values) =>
  Object.entries(values)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, MOST_SHOWN);

/** Short enough to stay in view on a phone. */
export function verdict({ positive_class }, { label, probabilities, points }) {
  const told = positive_class ?? label;
  return h(
    "p.row.spread",
    h("strong.verdict", label),
    points !== undefined && h("span", h("strong", points), " points"),
    h("span", h("strong", percent(probabilities[told])), told !== label && [" for ", whole(told)]),
  );
}

export function explanation(model, answer) {
  const { positive_class, threshold, classes } = model;
  const { label, probabilities, interval, points, reasons, explanation } = answer;
  const towards = isOrdinal(model) ? classes.at(-1) : (positive_class ?? label);
  const inOrder = isOrdinal(model) && classes.length <= 2 * MOST_SHOWN;
  const shares = inOrder
    ? classes.map((each) => [each, probabilities[each]])
    : largest(probabilities);
  const share = ([each, value]) => [whole(each), meter(value), h("span.number", percent(value))];
  return [
    h("div.shares", shares.map(share)),
    notes(
      threshold !== null && `The label is ${positive_class} from ${number(100 * threshold)}% up`,
      interval && `The 95% interval for ${positive_class} is ${interval.map(percent).join(" to ")}`,
    ),
    points === undefined
      ? parts(["Log-odds towards ", whole(towards)], largest(explanation.contributions))
      : reasons.length > 0 &&
        h(
          "div",
          h("h3", "Reasons: the points furthest below average"),
          h(
            "ol",
            reasons.map((each) => h("li", whole(each))),
          ),
        ),
    Object.entries(explanation.words ?? {}).map(([feature, words]) =>
      parts(["The words that counted in ", whole(feature)], Object.entries(words)),
    ),
  ];
}

function parts(title, pairs) {
  const shown = pairs.filter(([, value]) => Math.abs(value) >= LEAST_SHOWN);
  const widest = Math.max(1, ...shown.map(([, value]) => Math.abs(value)));
  const line = ([each, value]) => [
    whole(each),
    signedBar(value / widest),
    h("span.number", `${value > 0 ? "+" : ""}${value.toFixed(2)}`),
  ];
  return shown.length > 0 && h("div.parts", h("h3", title), h("div.shares", shown.map(line)));
}
