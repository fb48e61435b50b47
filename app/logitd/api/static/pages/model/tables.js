// The tests of whole features, the marginal effects and the scorecard.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, number, path, percent } from "../../lib/format.js";
import { card, slot, table, whole } from "../../lib/widgets.js";
import {
  P_COLUMN,
  classPicker,
  matches,
  notes,
  rowReasons,
  searchField,
  serverNote,
  tall,
  withInterval,
} from "./parts.js";

const FEW_ROWS = 12;
const MOST_ROWS = 200;

/** A card of the items at an address. `describe(answer)` gives {columns, nameOf, told}. */
function tableCard(title, url, describe) {
  return slot(async () => {
    const answer = await get(url);
    const { items } = answer;
    const { columns, nameOf, told } = describe(answer);
    const place = h("div.stack");
    const show = () => {
      const found = items.filter(
        (item) => (item.class ?? "") === label.value && matches(nameOf(item), search),
      );
      const rows = found.slice(0, MOST_ROWS);
      fill(
        place,
        items.length > 0 && tall(table(columns, rows)),
        notes(
          found.length > rows.length && `The first ${rows.length} of ${count(found.length)}`,
          items.length > 0 && told,
          serverNote(answer.method),
          serverNote(answer.reason),
          rowReasons(rows, nameOf, answer.reason),
        ),
      );
    };
    const label = classPicker([...new Set(items.map((item) => item.class ?? ""))], show);
    const search = searchField("Find a feature", show);
    search.hidden = items.length <= FEW_ROWS * Math.max(label.length, 1);
    show();
    return card(title, [label, search], place);
  });
}

export function testsCard({ id }) {
  const nameOf = (test) => test.columns.join(" × ");
  const columns = [
    ["Feature", (test) => whole(nameOf(test))],
    ["df", (test) => test.df, "number"],
    ["χ²", (test) => number(test.statistic), "number"],
    P_COLUMN,
  ];
  return tableCard("Tests of whole features", path`models/${id}/tests`, () => ({
    columns,
    nameOf,
  }));
}

export function marginsCard({ id }) {
  return tableCard("Marginal effects", path`models/${id}/margins`, ({ items }) => ({
    columns: [
      ["Term", (item) => whole(item.term)],
      ["Change", (item) => withInterval(item.estimate, item.ci_low, item.ci_high), "number"],
      items.some((item) => item.p_value !== null) && P_COLUMN,
    ].filter(Boolean),
    nameOf: (item) => item.term,
    told: "The average change in probability for one unit of a number, or from a reference level",
  }));
}

export function scorecardCard({ id, positive_class, params: { scorecard } }) {
  if (!scorecard) return null;
  const { points, odds, double_every } = scorecard;
  return tableCard("Scorecard", path`models/${id}/scorecard`, () => ({
    columns: [
      [
        "Feature and band",
        ({ feature, band }) => [h("span.muted", whole(feature)), " ", whole(band)],
      ],
      ["Points", (line) => h("strong", line.points), "number"],
      ["Rows", (line) => percent(line.share || null), "number"],
      ["Positive", (line) => percent(line.positive_rate), "number"],
      ["WoE", (line) => number(line.woe, 2), "number"],
    ],
    nameOf: (line) => line.feature,
    told: [
      "A row's points are the sum of one line for each feature",
      `${points} points are odds of ${odds} to 1 against ${positive_class}, and every ${double_every} more double them`,
      "WoE is the weight of evidence",
    ].join(". "),
  }));
}
