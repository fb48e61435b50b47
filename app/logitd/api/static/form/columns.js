// The table of columns: search, ticks, and as many rows as were asked for.

import { fill, h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { card, empty, searchBox, select } from "../lib/widgets.js";
import { HEADINGS, columnRow, rolesOf } from "./column.js";
import { placeFor } from "./controls.js";
import { ticking } from "./features.js";

const ROWS_AT_ONCE = 30;
const SEARCHED_FROM = 12;

export function columnsCard(draft) {
  const columns = [...draft.columns.values()];
  const flagged = columns.filter(needsLook).length;
  const filters = new Map([
    ["All columns", () => true],
    ["Ticked", ({ name }) => draft.features.has(name)],
    ["Not ticked", ({ name }) => !draft.features.has(name)],
    [`With warnings (${count(flagged)})`, needsLook],
  ]);
  const oninput = () => show(ROWS_AT_ONCE);
  const search = searchBox("Search the columns", {
    placeholder: "Search",
    oninput,
    // Enter would train.
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });
  const filter = select([...filters.keys()], { "aria-label": "Show", oninput });
  const [table, footer, built] = [h("table.column-table"), h("div"), new Map()];
  const titles = HEADINGS.map((title) => h("th", title));
  const head = h("thead", h("tr", titles));
  let found;

  function rowOf(column) {
    if (!built.has(column)) built.set(column, columnRow(draft, column));
    return built.get(column);
  }

  function show(limit) {
    const text = search.value.trim().toLowerCase();
    const passes = filters.get(filter.value);
    found = columns.filter((column) => column.name.toLowerCase().includes(text) && passes(column));
    // A warning must not wait behind Show more.
    const warned = found.slice(limit).filter(needsLook).slice(0, ROWS_AT_ONCE);
    fill(table, head, [...warned, ...found.slice(0, limit)].map(rowOf));
    const rest = found.length - limit - warned.length;
    const onclick = () => {
      show(limit * 4);
      rowOf(found[limit]).querySelector("select").focus();
    };
    const more = h("button", { type: "button", onclick }, "Show more");
    fill(
      footer,
      !found.length && empty("No column matches."),
      rest > 0 && h("p.row", more, h("span.muted", counted(rest, "more column"))),
    );
  }

  function tickButton(label, change) {
    const onclick = () => {
      const ticks = new Set(draft.features);
      for (const column of found) change(ticks, column);
      draft.set(ticking(draft, ticks));
    };
    const button = h("button", { type: "button", onclick }, label);
    return draft.shownIf(button, () => !draft.request.formula);
  }

  show(ROWS_AT_ONCE);
  const isFree = ({ name, left_out }) => !left_out && !rolesOf(draft, name).length;
  const tools = h(
    "div.row.column-tools",
    columns.length >= SEARCHED_FROM && [search, filter],
    tickButton("Tick all", (ticks, column) => isFree(column) && ticks.add(column.name)),
    tickButton("Untick all", (ticks, column) => ticks.delete(column.name)),
    draft.shownIf(h("small", "The formula chooses the features."), () => draft.request.formula),
  );
  const place = h("div.field", tools);
  place.rowOf = (name) => {
    const row = rowOf(draft.columns.get(name));
    if (!row.isConnected) head.after(row);
    return row;
  };
  const fields = "columns features exclude types monotone reference_levels";
  return card("Columns", null, placeFor(fields, place), table, footer);
}

const needsLook = ({ problem, warnings }) => Boolean(problem) || warnings.length > 0;
