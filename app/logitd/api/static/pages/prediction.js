// A form to try a prediction, with the same request as a curl command.

import { GREY, classColour } from "../charts/chart.js";
import { call } from "../lib/api.js";
import { curl } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { path, percent, refOf } from "../lib/format.js";
import { currentKey } from "../lib/key.js";
import { typicalRow } from "../lib/rows.js";
import {
  card,
  field,
  meter,
  select,
  slot,
  snippet,
  suggestingField,
  warning,
} from "../lib/widgets.js";
import { LIVE } from "./releases.js";

const MOST_FIELDS = 120;
const MOST_SHARES = 6;
// A model lists at most this many levels of a feature. The others have to be typed.
const LISTED_LEVELS = 100;

/** The feature, with a mean that has about as many decimals as someone would type. */
function rounded(feature) {
  const { type, typical, min, max } = feature;
  if (type !== "numeric" || !(max > min)) return feature;
  const whole = Number.isInteger(min) && Number.isInteger(max);
  const decimals = whole ? 0 : Math.ceil(2 - Math.log10(max - min));
  return { ...feature, typical: Number(typical.toFixed(Math.min(Math.max(decimals, 0), 100))) };
}

export function predictionCard(model) {
  const row = typicalRow({ ...model, features: model.features.map(rounded) });
  const features = new Map(model.features.map((feature) => [feature.name, feature]));
  const names = [...new Set([...features.keys(), ...Object.keys(row)])];
  const [answer, command] = [slot(), h("div")];
  answer.setAttribute("aria-live", "polite");

  // A program that calls the alias follows later releases.
  const ref = model.aliases.includes(LIVE) ? `${model.name}@${LIVE}` : refOf(model);
  const url = path`models/${ref}/predict`;

  const predict = () => {
    fill(
      command,
      snippet(curl("POST", url, { json: { rows: [row] }, withKey: Boolean(currentKey()) })),
    );
    answer.show(async () => {
      const interval = model.positive_class !== null;
      const json = { rows: [row], explain: true, interval, monitor: false };
      const { predictions } = await call("POST", path`models/${model.id}/predict`, { json });
      return verdict(model, predictions[0]);
    });
  };
  const control = (name) => {
    const { type = "numeric", levels } = features.get(name) ?? {};
    const oninput = ({ target: { value } }) => {
      // As a JSON number, 1.5 means the same to a model that was trained on decimal commas.
      const isNumber = type === "numeric" && value.trim() !== "" && Number.isFinite(Number(value));
      row[name] = isNumber ? Number(value) : value || null;
      predict();
    };
    if (levels?.length < LISTED_LEVELS) {
      return field(name, select([["", "(missing)"], ...levels], { oninput }, row[name]));
    }
    const attributes = { value: row[name], placeholder: "(missing)", oninput };
    return suggestingField(name, attributes, levels ?? []);
  };
  predict();
  const rest = names.length > MOST_FIELDS && h("small", "The other features keep typical values.");
  const form = h(
    "div.stack",
    h("div.fields", names.slice(0, MOST_FIELDS).map(control)),
    rest,
    command,
  );
  return card(
    "Try a prediction",
    h("small", "The answer follows as you type"),
    h("div.with-side", form, answer),
  );
}

function verdict(model, { label, probabilities, points, interval, explanation, warnings = [] }) {
  const largest = (values) =>
    Object.entries(values)
      .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
      .slice(0, MOST_SHARES);
  const share = ([name, value]) => [
    h("bdi", name),
    meter(value, classColour(model, name)),
    h("span.number", percent(value)),
  ];
  const reasons = largest(explanation.contributions).filter(
    ([, value]) => Math.abs(value) >= 0.005,
  );
  const ordinal = "ranked_probability_score" in model.metrics.train;
  const towards = ordinal ? model.classes.at(-1) : (model.positive_class ?? label);
  const reason = ([name, value]) => [
    h("small", h("bdi", name)),
    meter(
      Math.abs(value / reasons[0][1]),
      value < 0 ? GREY : classColour(model, towards),
    ),
    h("small.number", `${value > 0 ? "+" : ""}${value.toFixed(2)}`),
  ];
  return [
    h("strong.verdict", label),
    points !== undefined && h("p", h("strong", points), " points"),
    h("div.shares", largest(probabilities).map(share)),
    interval &&
      h("small", `95% interval for ${model.positive_class}: ${interval.map(percent).join(" to ")}`),
    warnings.filter(({ code }) => code !== "no_interval").map(warning),
    reasons.length > 0 && h("h3", "Log-odds towards ", h("bdi", towards)),
    h("div.shares", reasons.map(reason)),
  ];
}
