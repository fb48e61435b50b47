// The coefficients. The server ranks them, and gives each against its reference.

import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, number, path } from "../../lib/format.js";
import { card, slot, table, whole } from "../../lib/widgets.js";
import {
  P_COLUMN,
  classPicker,
  isOrdinal,
  notes,
  rowReasons,
  scoredClasses,
  searchField,
  serverNote,
  signedBar,
  tall,
  withInterval,
} from "./parts.js";

const MOST_ROWS = 100;

export function coefficientsCard(model) {
  const list = async () => {
    const query = new URLSearchParams({ limit: MOST_ROWS, search: search.value, knots: false });
    if (label.value) query.set("class", label.value);
    return listing(model, await get(path`models/${model.id}/coefficients?` + query));
  };
  const show = () => place.show(list);
  const label = classPicker(scoredClasses(model), show);
  const search = searchField("Find a term", show);
  const place = slot(list);
  return card("Coefficients", [label, search], place);
}

function listing(model, { items, total, reason, method }) {
  const isIntercept = (item) => item.scale === null;
  const terms = items.filter((item) => !isIntercept(item) && item.term !== item.reference);
  const rows = [...terms, ...items.filter(isIntercept)];
  const { reference_class, transforms } = model.params;
  return [
    tall(table(columns(rows), rows)),
    notes(
      total > MOST_ROWS && `The ${MOST_ROWS} largest of ${count(total)} terms`,
      "An estimate is for one unit of its term, and its bar for the term's whole range",
      isOrdinal(model) && "The odds are those of a higher class. The last terms are the cut points",
      scoredClasses(model).length > 0 &&
        `The odds are against ${reference_class ?? "the geometric mean of the classes"}`,
      JSON.stringify(transforms ?? "").includes('"smooth"') && "Smooth curves are under Effects",
      serverNote(method, "95% intervals: "),
      serverNote(reason),
      rowReasons(rows, (item) => item.term, reason),
    ),
  ];
}

function columns(rows) {
  const ends = ({ contrast, ci_low, ci_high, scale }) =>
    [contrast, ...(ci_low === null || ci_high === null ? [] : [ci_low, ci_high])].map(
      (end) => end * scale,
    );
  const widest = Math.max(...rows.flatMap(ends).map(Math.abs)) * 1.05 || 1;
  const ofTerms = (cell) => (item) => item.scale !== null && cell(item);
  const bar = (item) => signedBar(...ends(item).map((end) => end / widest));
  const term = ({ term, reference }) => [
    whole(term),
    reference && h("small.against", "against ", h("bdi", reference)),
  ];
  const oddsRatio = (item) => withInterval(item.ratio, item.ratio_low, item.ratio_high, ratio);
  return [
    ["Term", term],
    ["Effect", ofTerms(bar), "drawn"],
    ["Estimate", (item) => withInterval(item.contrast, item.ci_low, item.ci_high), "number"],
    ["Odds ratio", ofTerms(oddsRatio), "number"],
    rows.some((item) => item.p_value !== null) && P_COLUMN,
  ].filter(Boolean);
}

/** The ratio for one small unit is close to 1, and must not read as 1. */
const ratio = (value) => number(value, Math.abs(value - 1) < 0.01 ? 6 : 3);
