// What to predict: the target, and whether its values are classes, grades or counts.

import { fill, h } from "../lib/dom.js";
import { counted, percent, shown } from "../lib/format.js";
import { card, field, meter, select, whole } from "../lib/widgets.js";
import { labelOf } from "../lib/wording.js";
import { bound, checkbox, columnSelect, parameterField, placeFor } from "./controls.js";
import { withMember } from "./draft.js";
import { entries, isObject, listed, unlessEmpty } from "./features.js";

const SHOWN_LEVELS = 4;

export function targetCard(draft, rows) {
  const column = () => draft.columns.get(draft.request.target);
  const target = bound(
    draft,
    columnSelect(draft, "Choose a column"),
    () => draft.request.target,
    (name) => retarget(draft, name),
  );
  const asClasses = checkbox(
    draft,
    "Each value is a class",
    "For codes that look like amounts or ids.",
    () => draft.member("types", draft.request.target) === "categorical",
    (on) => draft.setMember("types", draft.request.target, on ? "categorical" : undefined),
  );
  const trials = parameterField(draft, "trials", {
    help: "For grouped rows: the target counts successes, or is their share, out of this column.",
  });
  return card(
    "What to predict",
    null,
    placeFor("target", field("Target", target)),
    draft.watch(h("div.shares"), (place) => fill(place, classShares(column(), rows))),
    positiveClass(draft, column),
    orderedClasses(draft, column),
    draft.shownIf(placeFor("target_type", asClasses), () => hasMany(column())),
    trials,
  );
}

/** What was said of the earlier target's classes does not hold for another's. */
function retarget(draft, target) {
  const { target: earlier, types, class_weight } = draft.request;
  const cleared = {
    positive_class: undefined,
    reference_class: undefined,
    ordinal: undefined,
    class_weight: isObject(class_weight) ? undefined : class_weight,
    types: withMember(entries(types), earlier, undefined),
  };
  draft.set({ target, ...(draft.columns.has(earlier) && cleared) });
}

function classShares(column, rows) {
  if (!column) return null;
  const bars = column.levels.slice(0, SHOWN_LEVELS).map(({ level, count }) => {
    const share = count / (rows - column.missing);
    return [whole(level), meter(share), h("small.number", percent(share))];
  });
  const values = column.distinct === null ? "Many values" : counted(column.distinct, "value");
  const range = column.min !== null && `, from ${shown(column.min)} to ${shown(column.max)}`;
  return [bars, bars.length !== column.distinct && h("small.across", values, range || " in all")];
}

const hasMany = (column) => column && column.distinct !== 2;
const classesOf = ({ levels, min, max }) =>
  min === null ? levels.map(({ level }) => level) : [min, max].map(String);

function positiveClass(draft, column) {
  const options = () => (column()?.distinct === 2 ? classesOf(column()) : []);
  const control = draft.watch(h("select"), (place) =>
    fill(place, [...select([["", "The one that reads as yes, or the rarer"], ...options()])]),
  );
  const write = (positive_class) => draft.set({ positive_class });
  bound(draft, control, () => draft.request.positive_class, write);
  const labelled = placeFor("positive_class", field(labelOf("positive_class"), control));
  return draft.shownIf(labelled, () => options().length || "positive_class" in draft.request);
}

function orderedClasses(draft, column) {
  const firstOrder = () => {
    const { spelling, levels = [] } = column() ?? {};
    if (!spelling || spelling.numeric) return true;
    return unlessEmpty(spelling.order) ?? unlessEmpty(levels.map(({ level }) => level)) ?? true;
  };
  const ordered = checkbox(
    draft,
    labelOf("ordinal"),
    "For grades, such as low, medium and high.",
    () => Boolean(draft.request.ordinal),
    (on) => draft.set({ ordinal: on ? firstOrder() : undefined }),
  );
  const lines = bound(
    draft,
    h("textarea", { rows: 4, placeholder: "In the order of their numbers" }),
    () => listed(draft.request.ordinal).join("\n"),
    (text) => draft.set({ ordinal: unlessEmpty(text.split("\n").filter(Boolean)) ?? true }),
  );
  const order = field("From lowest to highest", lines, "One class a line. Check the order.");
  ordered.append(draft.shownIf(order, () => draft.request.ordinal));
  return draft.shownIf(
    placeFor("ordinal", ordered),
    () => column()?.distinct !== 2 || draft.request.ordinal,
  );
}
