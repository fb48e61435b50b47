// Measuring a model on a file with known outcomes: in all, by group, and against another model.

import { call, find, formOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, fixed, number, path, percent, refOf, words } from "../lib/format.js";
import {
  action,
  card,
  facts,
  field,
  listTable,
  meter,
  notice,
  pairedBars,
  select,
  slot,
  suggestingField,
  table,
  warning,
  whole,
} from "../lib/widgets.js";
import { labelOf } from "../lib/wording.js";
import { driftFindings } from "./drift.js";
import { fileForm } from "./files.js";
import { modelLink } from "./lists.js";
import { confusionTable } from "./model/confusion.js";

const METRICS = {
  roc_auc: ["ROC AUC", fixed],
  gini: ["Gini", fixed],
  ks: ["KS", fixed],
  log_loss: ["Log loss", fixed],
  calibration_slope: ["Calibration slope", fixed],
  accuracy: ["Accuracy", percent],
  precision: ["Precision", percent],
  recall: ["Recall", percent],
  brier: ["Brier score", fixed],
  ranked_probability_score: ["Ranked probability score", fixed],
  quadratic_kappa: ["Quadratic kappa", fixed],
};
const RATES = { positive_rate: ["Positive", percent], flagged_rate: ["Flagged", percent] };
const BY_GROUP = ["roc_auc", "ks", "log_loss", "calibration_slope", "accuracy", "recall"];

export const evaluationCard = (model) =>
  slot(async () => {
    const live = model.name && (await find(path`models/${model.name}@live`));
    const rival = live && live.id !== model.id && `${model.name}@live`;
    const groups = model.features.filter(({ type }) => type === "categorical");
    const threshold = { name: "threshold", placeholder: number(model.threshold) };
    const fields = h(
      "div.fields.wide",
      suggestingField(
        labelOf("by"),
        { name: "by" },
        groups.map(({ name }) => name),
        "Any column of the file. Each of its values gets its own figures.",
      ),
      field(
        labelOf("against"),
        h("input", { name: "against", value: rival }),
        "Another model, as name:3 or name@live, to compare on the same rows.",
      ),
      model.threshold !== null &&
        field("Threshold", h("input", threshold), "The probability from which a row is flagged."),
    );
    const { target, trials } = model.params;
    const needed = [h("b", whole(target ?? "y")), trials && [" and ", h("b", whole(trials))]];
    const note = h("small", `It needs the column${trials ? "s" : ""} `, needed);
    const form = fileForm("Evaluate", fields, (request) => evaluate(model, request));
    return card("Evaluate a file", note, form);
  });

async function evaluate(model, request) {
  const result = await call("POST", path`models/${model.id}/evaluate`, request);
  const leftOut = Object.entries(result.rows_left_out).filter(([, rows]) => rows);
  return [
    result.against && (await verdict(model, result.against)),
    result.warnings.map(warning),
    result.warnings.some(({ code }) => code === "drift") && driftOfFile(model, request.form),
    facts([
      ["Rows", count(result.rows)],
      ...leftOut.map(([why, rows]) => [`Left out: ${words(why).toLowerCase()}`, count(rows)]),
      ...known(METRICS, [result]).map(([key, [name, format]]) => [name, format(result[key])]),
    ]),
    result.groups && groupTable(request.form.get("by"), result.groups),
    classTables(result.curves, unitOf(model.params)),
    model.classes.length > 0 &&
      h("div.labels", figure("Labels", null, confusionTable(model.classes, result))),
  ];
}

function driftOfFile(model, sent) {
  const [errors, place] = [slot(), slot()];
  const form = formOf([...sent].filter(([name]) => !["by", "against", "threshold"].includes(name)));
  const show = async () => {
    const drift = await call("POST", path`models/${model.id}/drift`, { form });
    await place.show(() => driftFindings(drift));
  };
  return [h("p", action("button", "Show this file's drift", errors, show)), errors, place];
}

/** Some figures exist only for two classes, and some only for ordered ones. */
const known = (figures, results) =>
  Object.entries(figures).filter(([key]) => results.some((each) => Number.isFinite(each[key])));

async function verdict(model, { model: id, better, ...differences }) {
  const other = await find(path`models/${id}`);
  const [tone, title] = new Map([
    [true, ["good", "Better"]],
    [false, ["bad", "Worse"]],
    [null, ["accent", "No clear difference"]],
  ]).get(better);
  const signed = (value) => (value > 0 ? "+" : "") + number(value);
  const interval = ({ ci_low, ci_high }) =>
    ci_low === null ? "–" : `${signed(ci_low)} to ${signed(ci_high)}`;
  const columns = [
    ["Figure", ([key]) => METRICS[key][0], "title"],
    ["This less the other", ([, { difference }]) => signed(difference), "number"],
    ["95% interval", ([, figure]) => interval(figure), "number"],
    ["Better is", ([key]) => (key === "log_loss" ? "lower" : "higher"), "number"],
  ];
  const pair = [whole(refOf(model)), " against ", other ? modelLink(other) : id];
  return [
    notice(tone, title, pair, ", by log loss on the same rows."),
    listTable(
      columns,
      Object.entries(differences).filter(([, figure]) => figure),
    ),
  ];
}

function groupTable(column, groups) {
  const figures = { ...RATES, ...Object.fromEntries(BY_GROUP.map((key) => [key, METRICS[key]])) };
  const columns = [
    ["Group", ({ value }) => (value === null ? h("i", "missing") : whole(value)), "title"],
    ["Rows", ({ rows }) => count(rows), "number"],
    ...known(figures, groups).map(([key, [name, format]]) => [
      name,
      (group) => format(group[key]),
      "number",
    ]),
  ];
  const list = listTable(columns, groups);
  list.firstChild.classList.add("tall");
  return [h("h3", `${counted(groups.length, "group")} by `, whole(column)), list];
}

const unitOf = ({ weights, trials }) => (weights ? "Weight" : trials ? "Trials" : "Rows");

function classTables(curves, unit) {
  const classes = Object.keys(curves);
  const draw = (label) => h("div.columns", gains(curves[label]), calibration(curves[label], unit));
  const place = slot(() => classes.length > 0 && draw(classes[0]));
  const onchange = ({ target }) => place.show(() => draw(target.value));
  const chooser = h("label.row", "For the class", select(classes, { onchange }));
  return [classes.length > 1 && chooser, place];
}

const figure = (title, note, content) =>
  h("figure.stack", h("figcaption", h("h3", title), h("small", note)), content);

function gains({ gains }) {
  const columns = [
    ["Likeliest rows", ({ share }) => percent(share)],
    ["Share of the class", ({ captured }) => percent(captured), "number"],
    ["", ({ captured }) => meter(captured), "bars"],
    ["Lift", ({ lift }) => lift.toFixed(2), "number"],
  ];
  return figure("Gains", "How much of the class the likeliest rows hold.", table(columns, gains));
}

function calibration({ calibration }, unit) {
  const bins = calibration.map((bin) => [count(bin.weight), bin.predicted, bin.observed]);
  const bars = pairedBars([unit, "Predicted", "Observed"], bins);
  return figure("Calibration", "Rows in bins of their probability.", bars);
}
