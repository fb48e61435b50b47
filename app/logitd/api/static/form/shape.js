// The kind of model: lines, curves, interactions or a scorecard.

import { fill, h } from "../lib/dom.js";
import { defaultOf, resolve, variants } from "../lib/openapi.js";
import { card, field, whole } from "../lib/widgets.js";
import { bound, columnSelect, parameterField, placeFor, valueOf } from "./controls.js";
import { bendable, entries, listed, ownTransforms, unlessEmpty } from "./features.js";

const SHAPES = [
  { label: "Straight lines", note: "One odds ratio for each number or level." },
  { label: "Curves", note: "Each number gets the curve that fits it.", transform: "smooth" },
  {
    label: "Curves and interactions",
    note: "Also finds the pairs of features that act together.",
    transform: "smooth",
    findsPairs: true,
  },
  { label: "Scorecard", note: "Whole points for bands, with two classes.", transform: "bins" },
];
const SCALE = { points: "Points", odds: "At odds of", double_every: "Points to double" };

export function shapeCard(draft) {
  const option = (shape) => {
    const radio = h("input", { type: "radio", name: "shape" });
    const write = () => draft.set(changesFor(draft, shape));
    bound(draft, radio, () => hasShape(draft, shape), write);
    return h("label.choice", radio, h("span", h("b", shape.label), h("small", shape.note)));
  };
  const mixed = draft.shownIf(
    h("small", "None of these: the transforms and interactions below apply."),
    () => !SHAPES.some((shape) => hasShape(draft, shape)),
  );
  const shapes = h("div.shapes", { role: "radiogroup", "aria-label": "Shape" }, SHAPES.map(option));
  const name = parameterField(draft, "name", {
    help: "Callers ask for the model by this name. Using it again makes the next version.",
    placeholder: "Such as churn",
  });
  const penalty = parameterField(draft, "penalty", {
    help: "None and firth give standard errors and p-values.",
  });
  return card(
    "Model",
    null,
    placeFor("transforms scorecard", h("div.field", shapes, mixed, scaleFields(draft))),
    h("div.pair", name, penalty),
  );
}

const isScorecard = ({ transform }) => transform === "bins";
const findsPairs = ({ interactions }) => interactions === "auto";
const hasCurves = ({ features, transforms }) =>
  [...features].some((name) => transforms.get(name) === "smooth");

/** A column with a transform of its own, such as a log, fits any shape. */
function hasShape(draft, shape) {
  const { request, features, transforms } = draft;
  if (request.scorecard || isScorecard(shape)) return !!request.scorecard && isScorecard(shape);
  if (findsPairs(request) !== !!shape.findsPairs) return false;
  if (!ownTransforms(request).length) return request.transforms === shape.transform;
  const isLine = (name) => features.has(name) && !transforms.has(name);
  return shape.transform ? hasCurves(draft) && !bendable(draft).some(isLine) : !hasCurves(draft);
}

function changesFor(draft, shape) {
  const { request } = draft;
  const named = findsPairs(request) ? undefined : request.interactions;
  const changes = {
    interactions: shape.findsPairs ? "auto" : named,
    scorecard: isScorecard(shape) ? {} : undefined,
  };
  const onlyPairs = findsPairs(request) !== !!shape.findsPairs && shape.transform === "smooth";
  if (onlyPairs && hasCurves(draft)) return changes;
  const earlier = request.scorecard ? "bins" : "smooth";
  const kept = ownTransforms(request).filter(([, transform]) => transform !== earlier);
  const others = shape.transform ? bendable(draft).map((name) => [name, shape.transform]) : [];
  const transforms = kept.length ? Object.fromEntries([...others, ...kept]) : shape.transform;
  return { ...changes, transforms };
}

function scaleFields(draft) {
  const { properties } = resolve(variants(draft.schemas.get("scorecard"))[0]);
  const control = ([name, label]) => {
    const input = h("input", { inputmode: "decimal", placeholder: defaultOf(properties[name]) });
    const write = (text) => {
      const others = entries(draft.request.scorecard).filter(([key]) => key !== name);
      const own = text ? [[name, valueOf(text)]] : [];
      draft.set({ scorecard: Object.fromEntries([...others, ...own]) });
    };
    const read = () => draft.member("scorecard", name);
    return field(label, bound(draft, input, read, write));
  };
  const fields = h("div.scale", Object.entries(SCALE).map(control));
  return draft.shownIf(fields, () => draft.request.scorecard);
}

export function interactionsField(draft) {
  const named = () => listed(draft.request.interactions);
  const choosers = ["First", "Second", "Third"].map((place, at) =>
    columnSelect(draft, at < 2 ? `${place} feature` : "No third", {
      "aria-label": `${place} feature of an interaction`,
    }),
  );
  const add = () => {
    const lacking = choosers.slice(0, 2).find(({ value }) => !value);
    if (lacking) return lacking.focus();
    const names = choosers.map(({ value }) => value).filter(Boolean);
    for (const chooser of choosers) chooser.value = "";
    draft.set({ interactions: [...named(), names] });
  };
  const item = (group, at) => {
    const names = [group].flat();
    const onclick = () => {
      draft.set({ interactions: unlessEmpty(named().toSpliced(at, 1)) });
      choosers[0].focus();
    };
    const label = `Remove ${names.join(" × ")}`;
    return h(
      "li.row",
      names.map((name, place) => [place > 0 && "×", whole(String(name))]),
      !names.every((name) => draft.features.has(name)) && h("small", "unused: not all are ticked"),
      h("button.small", { type: "button", "aria-label": label, onclick }, "Remove"),
    );
  };
  const found = h("small", "Training finds the pairs. One that you add takes their place.");
  const content = [
    h("b", "Interactions"),
    draft.shownIf(found, () => findsPairs(draft.request)),
    draft.watch(h("ul.interactions"), (list) => fill(list, named().map(item))),
    h("div.row", choosers, h("button", { type: "button", onclick: add }, "Add")),
  ];
  return placeFor("interactions", h("div.field.across", content));
}
