// Loss curves.

import { empty } from "../lib/widgets.js";
import { GREY, colourOf, lineChart } from "./chart.js";

const LOG_SCALE_FROM = 200;
const FEW_POINTS = 30;

export function lossLine(label, colour, items, { across = "iteration", up = "loss" } = {}) {
  const points = items
    .filter((item) => Number.isFinite(item[up]))
    .map((item) => [item[across], item[up]]);
  return { label, colour, points, dots: points.length <= FEW_POINTS ? points : points.slice(-1) };
}

export function lossChart(lines, { across = "iteration", up = "Loss", height } = {}) {
  const drawn = lines.filter((line) => line.points.length);
  if (!drawn.length) return empty("No iterations to show.");
  const whole = across === "iteration";
  const log = whole && drawn.some((line) => line.points.at(-1)[0] >= LOG_SCALE_FROM);
  const label = whole ? `Iteration${log ? " (log scale)" : ""}` : "Seconds";
  return lineChart(drawn, {
    title: "Loss",
    height,
    x: { label, log, whole },
    y: { label: up },
  });
}

/** One run. Until it starts, the trials that choose its learning rate. */
export function runChart({ items, trials = [] }, height) {
  const trialLine = (trial, index) =>
    lossLine(`Rate ${trial.learning_rate}`, colourOf(index), trial.items);
  const lines = [
    { ...lossLine("Batch", GREY, items, { up: "batch_loss" }), faint: true, dots: [] },
    lossLine("Validation", colourOf(1), items, { up: "validation_loss" }),
    lossLine("All training rows", colourOf(0), items),
  ];
  return lossChart(items.length ? lines : trials.filter((t) => !t.diverged).map(trialLine), {
    height,
  });
}
