// A model's page: what it is and how good, then its parts, which load on their own.

import { trainAgainLink } from "../form/address.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, counted, fixed, path, percent, refOf, shown, when } from "../lib/format.js";
import { allowed } from "../lib/key.js";
import { go } from "../lib/navigation.js";
import { action, facts, heading, slot, warning } from "../lib/widgets.js";
import { worded } from "../lib/wording.js";
import { driftCard } from "./drift.js";
import { documentButton } from "./exports.js";
import { aliasBadges } from "./lists.js";
import { coefficientsCard } from "./model/coefficients.js";
import { effectsCard } from "./model/effects.js";
import { isOrdinal } from "./model/parts.js";
import { predictionCard } from "./model/prediction.js";
import { checksCard, lossCard, qualityCards } from "./model/quality.js";
import { marginsCard, scorecardCard, testsCard } from "./model/tables.js";
import { releaseActions, versionsCard } from "./releases.js";
import { fileCards } from "./scoring.js";

const MOST_EFFECTS = 2000;
const SHOWN_WARNINGS = 3;

export async function modelPage({ id, query }) {
  const model = await get(path`models/${id}?full=${query.has("full")}`);
  const [errors, drift, versions] = [slot(), slot(), slot()];
  const showReleases = (now) =>
    Promise.all([
      drift.show(() => driftCard(now)),
      versions.show(() => now.name && versionsCard(now, moved)),
    ]);
  // Only what an alias bears on is drawn anew, so a typed row and an evaluation stay.
  async function moved() {
    const now = { ...model, aliases: (await get(path`models/${model.id}`)).aliases };
    await showReleases(now);
    fill(header, [...headerOf(now, errors, moved).children]);
  }
  const header = headerOf(model, errors, moved);
  if (allowed("train")) showReleases(model);
  return [
    header,
    errors,
    tiles(model),
    warnings(model),
    model.omitted.length > 0 && omission(model),
    allowed("train")
      ? sections(model, [drift, versions])
      : [trying(model, { items: [] }), fileCards(model)],
  ];
}

function headerOf(model, errors, moved) {
  const actions = allowed("train") && [documentButton(model, errors), trainAgain(model, errors)];
  const title = [h("bdi", model.name ? refOf(model) : "Unnamed model"), aliasBadges(model)];
  return heading(title, summary(model), actions, releaseActions(model, errors, moved));
}

function trainAgain(model, errors) {
  if (!model.omitted.some((part) => part.startsWith("request") || part === "warnings"))
    return h("a.button", { href: trainAgainLink(model) }, "Train again");
  const whole = () => get(path`models/${model.id}?full=true`);
  return action("button", "Train again", errors, async () =>
    go(trainAgainLink(await whole()).slice(1)),
  );
}

function sections(model, releases) {
  const effects = get(path`models/${model.id}/effects?points=false&limit=${MOST_EFFECTS}`);
  const estimates = h("div.columns", coefficientsCard(model), marginsCard(model));
  const parts = Object.entries({
    Effects: slot(async () => effectsCard(model, await effects)),
    Try: trying(model, effects),
    Estimates: [scorecardCard(model), estimates, testsCard(model)],
    Quality: qualityCards(model),
    Use: [releases, fileCards(model)],
    Fit: [h("div.columns", lossCard(model), checksCard(model)), detailsCard(model)],
  }).map(([name, content]) => [name, h("div.part.stack", { tabindex: -1 }, content)]);
  const jump = ([name, part]) => {
    const onclick = () => {
      part.focus({ preventScroll: true });
      part.scrollIntoView();
    };
    return h("button.quiet", { type: "button", onclick }, name);
  };
  return [
    h("div.row.sections", { role: "navigation", "aria-label": "This page" }, parts.map(jump)),
    parts.map(([, part]) => part),
  ];
}

const trying = (model, effects) => slot(async () => predictionCard(model, (await effects).items));

function summary({ id, params, classes, positive_class, features, fit, created_at }) {
  const kind = params.ordinal ? "ordered classes" : "classes";
  const which = params.trials
    ? `out of ${params.trials}`
    : positive_class === null
      ? `(${classes.length || "many"} ${kind})`
      : `= ${positive_class}`;
  const from = [
    features.length > 0 && counted(features.length, "feature"),
    counted(fit.rows, "row"),
    when(created_at),
    id,
  ];
  return [
    "Predicts ",
    h("strong", h("bdi", params.target ?? "y")),
    " ",
    h("bdi", which),
    from.filter(Boolean).map((fact) => ` · ${fact}`),
  ];
}

function warnings(model) {
  // What is live may have changed since training; the card of versions knows.
  const all = model.warnings.filter(({ code }) => code !== "unpinned").map(warning);
  const rest = all.splice(SHOWN_WARNINGS);
  const more = h(
    "details",
    h("summary", counted(rest.length, "more warning")),
    h("div.stack", rest),
  );
  return [all, rest.length > 0 && more];
}

const omission = ({ id, omitted }) =>
  h(
    "p.notice",
    `To open quickly, this page leaves out the model's longest parts: ${omitted.join(", ")}. `,
    h("a", { href: path`#/models/${id}?full` }, "Load them"),
  );

function tiles(model) {
  const { train, validation } = model.metrics;
  const metrics = validation ?? train;
  const tile = (title, key, format, note) =>
    h(
      "div.card.tile",
      h("small", `${title}, ${validation ? "held out" : "training rows"}`),
      h("strong", format(metrics[key])),
      h("small", note ?? (validation && `${format(train[key])} on training rows`)),
    );
  return h(
    "div.tiles",
    tile("ROC AUC", "roc_auc", fixed),
    tile("Log loss", "log_loss", fixed, `${fixed(metrics.base_log_loss)} for the base rate`),
    tile("Accuracy", "accuracy", percent),
    ...(isOrdinal(model)
      ? [
          tile("Ranked probability score", "ranked_probability_score", fixed),
          tile("Quadratic kappa", "quadratic_kappa", fixed),
        ]
      : [tile("Precision", "precision", percent), tile("Recall", "recall", percent)]),
    tile("Brier score", "brier", fixed),
  );
}

function detailsCard({ id, threshold, fit, statistics, params }) {
  const { rows_left_out, ...figures } = fit;
  const leftOut = Object.entries(rows_left_out).map(([why, rows]) => [
    `left out: ${why}`,
    count(rows),
  ]);
  const { reason, ...known } = statistics;
  const list = (values) =>
    Object.entries(values)
      .filter(([, value]) => value !== null)
      .map(([name, value]) => [name, shown(value)]);
  const content = h(
    "div.stack",
    h("h3", "Fit"),
    facts([...list({ id, threshold, ...figures, ...known }), ...leftOut]),
    reason && h("small", worded(reason)),
    h("h3", "Parameters"),
    facts(list(params)),
  );
  return h("details.card", h("summary", "Figures of fit and parameters"), content);
}
