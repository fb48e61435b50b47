// One column's row: its tick, type, transform and direction, and what the profile found in it.

import { fill, h } from "../lib/dom.js";
import { count, shown } from "../lib/format.js";
import { choices } from "../lib/openapi.js";
import { badge, datalist, select } from "../lib/widgets.js";
import { labelOf } from "../lib/wording.js";
import { bound, listOf, listText, valueOf } from "./controls.js";
import { withMember } from "./draft.js";
import { ROLES, entries, ticking } from "./features.js";
import { advice } from "./refusals.js";

export const HEADINGS = ["Use", "Column", "Type", "Transform", "Direction or reference level"];

// Those with a colon take an argument, as in {"spline": 3}.
const TRANSFORMS = [
  ["", "Straight line"],
  ["smooth", "Curve"],
  ["log", "Log"],
  ["log1p", "Log of 1 + x"],
  ["spline:", "Spline"],
  ["bins", "Bands, learned"],
  ["bins:", "Bands, given"],
];
const ARGUMENTS = new Map([
  ["spline", { label: "Degrees of freedom", first: 3, parse: valueOf, print: String }],
  ["bins", { label: "Edges", first: "", parse: listOf, print: listText, example: "6, 12" }],
]);
const DIRECTIONS = [
  ["", "Any direction"],
  ["increasing", "Only increasing"],
  ["decreasing", "Only decreasing"],
];

export const rolesOf = (draft, name) =>
  ["target", ...ROLES].filter((role) => draft.request[role] === name);

export function columnRow(draft, column) {
  const { name } = column;
  const onlyFor = (type, ...content) =>
    draft.shownIf(
      h("div.stacked", content),
      () => draft.typeOf(name) === type && (draft.request.formula || draft.features.has(name)),
    );
  const member = (field, control) =>
    bound(
      draft,
      control,
      () => draft.member(field, name),
      (value) => draft.setMember(field, name, value),
    );
  const direction = select(DIRECTIONS, { name: "monotone", "aria-label": `Direction of ${name}` });
  const levels = datalist(column.levels.map(({ level }) => level));
  const reference = h("input", {
    name: "reference_levels",
    list: levels.id,
    autocomplete: "off",
    placeholder: "Reference level",
    "aria-label": `Reference level of ${name}`,
  });
  const cells = [
    tick(draft, name),
    description(draft, column),
    typeSelect(draft, column),
    onlyFor("numeric", transformControls(draft, name)),
    [
      onlyFor("numeric", member("monotone", direction)),
      onlyFor("categorical", member("reference_levels", reference), levels),
    ],
  ];
  const notes = h("td.notes", { colspan: cells.length - 1 }, notices(draft, column));
  return h(
    "tbody",
    h(
      "tr",
      cells.map((cell) => h("td", cell)),
    ),
    h("tr.under", h("td"), notes),
  );
}

function tick(draft, name) {
  const write = (on) => {
    const ticks = new Set(draft.features);
    ticks[on ? "add" : "delete"](name);
    draft.set(ticking(draft, ticks));
  };
  const box = h("input", { type: "checkbox", "aria-label": `Use ${name}` });
  bound(draft, box, () => draft.features.has(name), write);
  return draft.shownIf(box, () => !draft.request.formula && draft.request.target !== name);
}

function description(draft, column) {
  const { name, left_out, missing, distinct, min, max, levels } = column;
  const roles = () => rolesOf(draft, name).map((role) => badge(labelOf(role), "accent"));
  const ends = [min, max].map((end) => shown(end).replace("T00:00:00Z", ""));
  const values = min === null ? levels.map(({ level }) => level).join(", ") : ends.join(" to ");
  const figures = [
    `${distinct === null ? "many" : count(distinct)} distinct`,
    missing > 0 && `${count(missing)} missing`,
    values,
  ];
  return [
    h(
      "div.row",
      h("strong", h("bdi", name)),
      left_out && badge(left_out, "warn"),
      draft.watch(h("span.row"), (place) => fill(place, roles())),
    ),
    h("small.values", { title: values }, figures.filter(Boolean).join(" · ")),
  ];
}

function typeSelect(draft, { name, type }) {
  const types = choices(draft.schemas.get("types").additionalProperties);
  const control = select(types, { name: "types", "aria-label": `Type of ${name}` });
  const write = (chosen) => draft.setMember("types", name, chosen === type ? undefined : chosen);
  return bound(draft, control, () => draft.typeOf(name), write);
}

function transformControls(draft, name) {
  const given = () => entries(draft.transforms.get(name))[0] ?? [];
  const write = (transform) =>
    draft.set({ transforms: withMember(draft.transforms, name, transform) });
  const kind = bound(
    draft,
    select(TRANSFORMS, { name: "transforms", "aria-label": `Transform of ${name}` }),
    () => (given().length ? `${given()[0]}:` : draft.transforms.get(name)),
    (chosen) => {
      const key = chosen.slice(0, -1);
      write(chosen.endsWith(":") ? { [key]: ARGUMENTS.get(key)?.first } : chosen);
    },
  );
  const argument = ([key, { label, parse, print, example }]) => {
    const input = h("input", { placeholder: example, "aria-label": `${label} of ${name}` });
    const read = () => (given()[0] === key ? print(given()[1]) : "");
    bound(draft, input, read, (text) => write({ [key]: parse(text) }));
    return draft.shownIf(h("label.argument", h("small", label), input), () => given()[0] === key);
  };
  return [kind, [...ARGUMENTS].map(argument)];
}

function notices(draft, { name, type, problem, warnings }) {
  // Another type may suit a cell, but does not mend a problem of the whole column.
  const holds = () => problem.row === null || draft.typeOf(name) === type;
  return [
    problem && draft.shownIf(advice(draft, "warn", problem, name), holds),
    warnings.map((warning) => advice(draft, "warn", warning, name)),
  ];
}
