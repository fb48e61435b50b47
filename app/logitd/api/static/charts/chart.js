// Charts in SVG, redrawn to the width that they are given.

import { fill, h, svg } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { clip } from "../lib/widgets.js";

const PALETTE = [
  "#5b5bf0",
  "#f08a24",
  "#12a594",
  "#e0457b",
  "#2f9be8",
  "#9b59d0",
  "#8aa61c",
  "#a8714a",
];
const MARGIN = { top: 10, right: 14, bottom: 38, left: 28 };
const DIGIT_WIDTH = 6.5;

export const GREY = "#98a1b5";
export const colourOf = (index) => PALETTE[index % PALETTE.length];

/** With two classes, the positive one has the first colour. */
export const classColour = (model, label) =>
  colourOf(
    model.classes.length === 2 ? +(label !== model.positive_class) : model.classes.indexOf(label),
  );

export function legend(entries) {
  const entry = ({ label, colour }) =>
    h("span", h("i.swatch", { style: { "--colour": colour } }), clip(label));
  return h("div.row.legend", entries.map(entry));
}

function ticks({ range: [low, high], log, whole }, most) {
  if (log) {
    const powers = Array.from({ length: Math.log10(high + 1) + 1 }, (_, power) => 10 ** power);
    return [0, ...powers.filter((power) => power <= high)];
  }
  const rough = Math.max((high - low) / most, whole ? 1 : 0);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

function tickLabel(tick) {
  const tidy = Number(tick.toPrecision(12));
  return String(tidy).length > tidy.toExponential().length + 2
    ? tidy.toExponential()
    : String(tidy);
}

const widest = (values) => DIGIT_WIDTH * Math.max(...values.map((tick) => tickLabel(tick).length));

function scale({ range: [low, high], log }, start, end) {
  const warp = log ? Math.log1p : (value) => value;
  return (value) => start + ((warp(value) - warp(low)) / (warp(high) - warp(low))) * (end - start);
}

/** Axes are {label, range, log, whole}. `marks(x, y)` draws with the two scales. */
export function chart({ x: across, y: up, height = 240, title }, marks) {
  const draw = (width) => {
    const levels = ticks(up, height / 42);
    const [left, right] = [MARGIN.left + widest(levels), width - MARGIN.right];
    const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
    const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
    const spacing = Math.max(widest(ticks(across, 8)) + 12, 44);
    const text = (anchor, place, content) =>
      svg("text", { "text-anchor": anchor, ...place }, content);
    return svg(
      "svg",
      { width: "100%", height, role: "img", "aria-label": title },
      levels.map((tick) => [
        svg("path.grid", { d: `M${left} ${y(tick)}H${right}` }),
        text("end", { x: left - 7, y: y(tick) + 4 }, tickLabel(tick)),
      ]),
      ticks(across, Math.max((right - left) / spacing, 2)).map((tick) =>
        text("middle", { x: x(tick), y: bottom + 16 }, tickLabel(tick)),
      ),
      text("middle", { x: (left + right) / 2, y: height - 3 }, across.label),
      text("middle", { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)` }, up.label),
      marks(x, y),
    );
  };
  const box = h("div.chart", { style: { height: `${height}px` } });
  new ResizeObserver(() => box.clientWidth && fill(box, draw(box.clientWidth))).observe(box);
  return box;
}

function extent(values, margin) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const room =
    high - low > 1e-9 * Math.abs(high) ? (high - low) * margin : Math.abs(high) / 10 || 1;
  return [low >= 0 ? Math.max(low - room, 0) : low - room, high + room];
}

/**
 * Lines are {label, colour, points: [[x, y]], dashed, faint, dots: [[x, y, radius]]}.
 * An axis with no range gets that of the points.
 */
export function lineChart(lines, { x, y, ...options }) {
  const points = lines.flatMap((line) => line.points);
  const axes = {
    x: {
      range: extent(
        points.map((point) => point[0]),
        0,
      ),
      ...x,
    },
    y: {
      range: extent(
        points.map((point) => point[1]),
        0.06,
      ),
      ...y,
    },
  };
  const marks = (toX, toY) =>
    lines.map(({ label, colour, points, dashed, faint, dots }) => [
      svg("polyline.curve", {
        class: dashed && "dashed",
        stroke: colour,
        opacity: faint && 0.25,
        points: points.map(([a, b]) => `${toX(a).toFixed(1)},${toY(b).toFixed(1)}`).join(" "),
      }),
      (dots ?? []).map(([a, b, r = 3.5]) => {
        const tip = svg("title", `${label}: ${number(b, 5)} at ${number(a)}`);
        return svg("circle", { cx: toX(a), cy: toY(b), r, fill: colour }, tip);
      }),
    ]);
  return [chart({ ...options, ...axes }, marks), legend(lines.filter((line) => line.label))];
}
