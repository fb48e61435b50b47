// A model's page.

import { boundaryCard } from "../charts/boundary.js";
import { coefficientsCard, coefficientsQuery } from "../charts/coefficients.js";
import { runChart } from "../charts/loss.js";
import { effectsCard } from "../charts/pictures.js";
import { qualityCards } from "../charts/quality.js";
import { blob, get } from "../lib/api.js";
import { h, save } from "../lib/dom.js";
import {
  count,
  counted,
  fixed,
  number,
  path,
  percent,
  refOf,
  shown,
  when,
  words,
} from "../lib/format.js";
import {
  action,
  badge,
  card,
  facts,
  heading,
  prose,
  slot,
  table,
  warning,
} from "../lib/widgets.js";
import { aliasBadges, deleteButton } from "./lists.js";
import { predictionCard } from "./prediction.js";
import { promoteButton, versionsCard } from "./releases.js";
import { scoringCard } from "./scoring.js";

const EXPORTS = [
  ["Document", "html", "format=html"],
  ["JSON", "json", "format=json"],
  ["SQL for PostgreSQL", "sql", "format=sql&dialect=postgresql"],
  ["SQL for SQLite", "sql", "format=sql&dialect=sqlite"],
  ["SQL for DuckDB", "sql", "format=sql&dialect=duckdb"],
  ["ONNX", "onnx", "format=onnx"],
];
const CARD = ["Scorecard", "csv", "format=scorecard"];

export async function modelPage({ id }) {
  const model = await get(path`models/${id}?full=true`);
  const url = path`models/${model.id}`;
  const parts = [coefficientsQuery(model), "effects", "loss", "diagnostics"].map((part) =>
    get(`${url}/${part}`),
  );
  const [coefficients, effects, loss, diagnostics] = await Promise.all(parts);
  const errors = slot();
  const again = model.dataset && h("a.button", { href: trainAgain(model) }, "Train again");
  const remove = deleteButton(
    "button",
    url,
    refOf(model),
    errors,
    () => (location.hash = "/models"),
  );
  const promote = promoteButton("button.primary", model, errors);
  return [
    heading(
      [h("bdi", model.name ? refOf(model) : "Unnamed model"), aliasBadges(model)],
      summary(model),
      remove,
      again,
      promote,
    ),
    errors,
    tiles(model),
    // What is live may have changed since training; the card of versions knows.
    model.warnings.filter(({ code }) => code !== "unpinned").map(warning),
    h("div.columns", boundaryCard(model, coefficients), coefficientsCard(model, coefficients)),
    effectsCard(model, effects),
    h("div.columns.thirds", qualityCards(model)),
    predictionCard(model),
    scoringCard(model),
    h(
      "div.columns",
      card("Loss", outcome(model.fit), runChart(loss, 280)),
      checksCard(diagnostics),
    ),
    model.name && versionsCard(model),
    exportCard(model),
    detailsCard(model),
  ];
}

const trainAgain = ({ dataset, id }) => path`#/datasets/${dataset}?like=${id}`;

function summary({ id, params, classes, positive_class, features, fit, created_at }) {
  const which = positive_class === null ? `(${classes.length} classes)` : `= ${positive_class}`;
  const from = `${counted(features.length, "feature")} · ${counted(fit.rows, "row")} · ${when(created_at)} · ${id}`;
  return [
    "Predicts ",
    h("strong", h("bdi", params.target ?? "y")),
    " ",
    h("bdi", which),
    ` · ${from}`,
  ];
}

function tiles({ metrics: { train, validation } }) {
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
    ...("ranked_probability_score" in metrics
      ? [
          tile("Ranked probability score", "ranked_probability_score", fixed),
          tile("Quadratic kappa", "quadratic_kappa", fixed),
        ]
      : [tile("Precision", "precision", percent), tile("Recall", "recall", percent)]),
    tile("Brier score", "brier", fixed),
  );
}

function outcome({ solver, iterations, seconds, converged }) {
  return [
    h("small", `${solver} · ${counted(iterations, "iteration")} · ${number(seconds, 2)} s`),
    converged ? badge("converged", "good") : badge("not converged", "warn"),
  ];
}

function checksCard({ items }) {
  const columns = [
    ["Check", (check) => words(check.name), "nowrap"],
    ["Result", (check) => badge(check.status, check.status)],
    ["Finding", (check) => h("small", prose(check.detail))],
  ];
  return card("Diagnostics", null, table(columns, items));
}

function exportCard(model) {
  const errors = slot();
  const button = ([label, suffix, query]) =>
    action("button", label, errors, async () => {
      const file = await blob("GET", path`models/${model.id}/export?` + query);
      save(file, `${refOf(model).replace(":", "-")}.${suffix}`);
    });
  const formats = model.params.scorecard ? [CARD, ...EXPORTS] : EXPORTS;
  return card("Export, with preprocessing", formats.map(button), errors);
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
    reason && h("small", prose(reason)),
    h("h3", "Parameters"),
    facts(list(params)),
  );
  return h("details.card", h("summary", "Figures of fit and parameters"), content);
}
