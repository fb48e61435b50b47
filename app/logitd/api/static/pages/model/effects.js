// Each feature's curve and each interaction's surface, in the server's order of importance.

import { picture } from "../../charts/pictures.js";
import { fill, h } from "../../lib/dom.js";
import { count, number, path } from "../../lib/format.js";
import { card, empty, meter, slot } from "../../lib/widgets.js";
import { classPicker, isOrdinal, matches, notes, scoredClasses, searchField } from "./parts.js";

const AT_A_TIME = 6;
// Up to this many classes are drawn together. Of more, a picture has the one that it moves most.
const CLASSES_TOGETHER = 4;

export function effectsCard(model, { items, total }) {
  const classes = scoredClasses(model);
  const together = classes.length <= CLASSES_TOGETHER;
  const [grid, rest] = [h("div.effects"), h("div.row.spread")];

  function show() {
    const ranked = ranking(items.filter((item) => !label.value || item.class === label.value));
    const waiting = ranked.filter((effect) => matches(effect.name, search));
    const found = waiting.length;
    const draw = (effect) =>
      figure(model, effect, ranked[0].importance, together ? label.value : effect.class);
    const [told, more] = [h("small"), h("button", { type: "button" }, "Show more")];
    const add = () => {
      const added = waiting.splice(0, AT_A_TIME).map(draw);
      grid.append(...added);
      fill(told, found > AT_A_TIME && `${count(found - waiting.length)} of ${count(found)}`);
      more.hidden = !waiting.length;
      return added;
    };
    more.onclick = () => add()[0].focus();
    fill(grid, !found && empty("No effect has that name."));
    fill(rest, told, more);
    add();
  }
  const label = classPicker([["", together ? "All classes" : "Strongest class"], ...classes], show);
  const search = searchField("Find a feature", show);
  search.hidden = ranking(items).length <= AT_A_TIME;
  show();
  const told = notes(
    `How each feature moves the log-odds${isOrdinal(model) ? " of a higher class" : ""} from the training average`,
    "Importance is the mean size of that move, and each picture has its own scale",
    "Grey bars show where the training rows lie, and shading or whiskers any 95% interval",
    items.some(({ columns }) => columns.length > 1) && "A small square of a surface has no row",
    items.length < total && `The model keeps the ${count(items.length)} most important effects`,
  );
  return card("Effects", [label, search], told, grid, rest);
}

/** Each effect once, for the class that it moves most. A column may have the name of a pair. */
function ranking(items) {
  const keyOf = ({ name, columns }) => JSON.stringify([name, columns]);
  return [...Map.groupBy(items, keyOf).values()].map(([item], at) => ({ ...item, rank: at + 1 }));
}

function figure({ id }, { name, columns, importance, rank }, largest, label) {
  const query = [["name", name], ["class", label], ...columns.map((each) => ["columns", each])];
  const caption = h(
    "figcaption",
    h(
      "h3",
      h("span.muted", `${rank} `),
      h("bdi", name),
      columns.length > 1 && h("small", " together"),
    ),
    importance !== null && [
      meter(importance / (largest || 1)),
      h("small", { title: "Importance" }, number(importance, 2)),
    ],
  );
  const drawn = slot(() => picture(path`models/${id}/effects`, query));
  return h("figure", { tabindex: -1 }, caption, drawn);
}
