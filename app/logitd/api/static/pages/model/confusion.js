// The confusion matrix.

import { h } from "../../lib/dom.js";
import { count, percent } from "../../lib/format.js";
import { table, whole } from "../../lib/widgets.js";
import { notes, tall } from "./parts.js";

export const FEW_CLASSES = 5;
const MOST_CLASSES = 12;
// The heads of the columns have room for so many letters in all.
const MOST_LETTERS = 30;

export function confusionTable(classes, metrics) {
  if (!metrics.confusion_matrix.length) return notes("It is left out, for its size");
  return (classes.length <= MOST_CLASSES ? matrix : byClass)(classes, metrics);
}

function matrix(classes, { confusion_matrix }) {
  const numbered = classes.join("").length > MOST_LETTERS;
  const row = (counts, actual) => {
    const total = counts.reduce((sum, value) => sum + value) || 1;
    const cell = (value, predicted) =>
      h(
        "td",
        { class: predicted === actual ? "accent" : "bad", style: { "--share": value / total } },
        count(value),
      );
    const label = h("th", { scope: "row" }, numbered && `${actual + 1}: `, whole(classes[actual]));
    return h("tr", label, counts.map(cell));
  };
  const heads = classes.map((label, at) =>
    h("th", { title: label }, numbered ? at + 1 : whole(label)),
  );
  const content = [h("thead", h("tr", h("th"), heads)), h("tbody", confusion_matrix.map(row))];
  const wide = numbered || classes.length > FEW_CLASSES;
  const style = { "--classes": classes.length };
  return [
    h(
      "div.scroll",
      { tabindex: 0 },
      h("table.confusion", { style, class: wide && "wide" }, content),
    ),
    notes("True classes down, and labels across"),
  ];
}

/** Too many for a matrix: each class on a line, with what it is most often taken for. */
function byClass(classes, { confusion_matrix, per_class }) {
  const mistake = (actual) => {
    const wrong = confusion_matrix[actual].with(actual, 0);
    const most = Math.max(...wrong);
    return (
      most > 0 &&
      h("small.against", `${count(most)} taken for `, whole(classes[wrong.indexOf(most)]))
    );
  };
  const share = (key) => (at) => percent(per_class[classes[at]]?.[key] ?? null);
  const columns = [
    ["Class", (at) => [`${at + 1}: `, whole(classes[at]), mistake(at)]],
    ["Precision", share("precision"), "number"],
    ["Recall", share("recall"), "number"],
  ];
  const told = `All ${classes.length} classes, each with its commonest wrong label`;
  return [tall(table(columns, [...classes.keys()])), notes(told)];
}
