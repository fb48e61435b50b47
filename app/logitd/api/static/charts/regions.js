// Painting a model's decision regions from its answers on a coarse grid.
//
// Differences of log-probabilities are differences of scores, so between grid points they can be
// interpolated: exactly for a linear model, and closely for a polynomial one.

import { h } from "../lib/dom.js";
import { classColour } from "./chart.js";

const [WIDTH, HEIGHT] = [800, 460];
const EDGE = 2;

/** `predictions` are a square grid of the given side, row by row from the top left. */
export function paintRegions(model, predictions, side) {
  const classes = [...new Set(predictions.map((prediction) => prediction.label))];
  const labels = predictions.map((prediction) => classes.indexOf(prediction.label));
  const logs = classes.map((label) =>
    predictions.map((p) => Math.log(Math.max(p.probabilities[label], 1e-300))),
  );
  const colours = classes.map((label) =>
    classColour(model, label)
      .match(/\w\w/g)
      .map((hex) => parseInt(hex, 16)),
  );
  const cuts = classes.map((_, a) => classes.map((_, b) => cutBetween(a, b, labels, logs)));

  const image = new ImageData(WIDTH, HEIGHT);
  const winners = new Uint16Array(WIDTH * HEIGHT);
  for (let pixel = 0; pixel < winners.length; pixel++) {
    const column = pixel % WIDTH;
    const [x, y] = [
      (column / WIDTH) * (side - 1),
      (Math.floor(pixel / WIDTH) / HEIGHT) * (side - 1),
    ];
    const [corner, right, down] = [Math.floor(y) * side + Math.floor(x), x % 1, y % 1];
    const along = (values, at) => values[at] * (1 - right) + values[at + 1] * right;
    const log = (label) =>
      along(logs[label], corner) * (1 - down) + along(logs[label], corner + side) * down;

    let winner = labels[corner];
    for (const rival of [labels[corner + 1], labels[corner + side], labels[corner + side + 1]]) {
      if (rival !== winner && log(rival) - log(winner) > cuts[rival][winner]) winner = rival;
    }
    winners[pixel] = winner;
    const differs = (back) => (winners[pixel - back] ?? winner) !== winner;
    const edge = differs(EDGE * WIDTH) || (column >= EDGE && differs(EDGE));
    image.data.set(edge ? [110, 118, 140] : colours[winner], 4 * pixel);
    image.data[4 * pixel + 3] = edge ? 255 : 10 + 52 * Math.exp(2 * log(winner));
  }
  const canvas = h("canvas", { width: WIDTH, height: HEIGHT });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** The log-odds of `a` against `b` at which the label changes. Thresholds and class weights move it. */
function cutBetween(a, b, labels, logs) {
  let [lowestOfA, highestOfB] = [Infinity, -Infinity];
  labels.forEach((label, point) => {
    const odds = logs[a][point] - logs[b][point];
    if (label === a) lowestOfA = Math.min(lowestOfA, odds);
    if (label === b) highestOfB = Math.max(highestOfB, odds);
  });
  return (lowestOfA + highestOfB) / 2;
}
