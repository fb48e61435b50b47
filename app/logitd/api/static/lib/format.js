// Values as people read them.

const NONE = "–";

export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const fixed = (value) => value?.toFixed(4) ?? NONE;
export const percent = (value) => (value === null ? NONE : `${(100 * value).toFixed(1)}%`);
export const words = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
export const refOf = (model) => (model.name ? `${model.name}:${model.version}` : model.id);
export const datasetName = ({ filename, id }) => filename ?? id;
export const when = (time) =>
  new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

export function number(value, digits = 3) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) return value.toExponential(digits - 2);
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

export function shown(value) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : number(value, 5);
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The first of some texts, and how many more there are. */
export function firstOf(texts, most) {
  const more = texts.length > most ? ` and ${count(texts.length - most)} more` : "";
  return texts.slice(0, most).join(", ") + more;
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${number(size / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}`;
}

/** A path with its values encoded: path`models/${ref}/loss`. */
export const path = (parts, ...values) =>
  String.raw(parts, ...values.map(encoded));

const encoded = (value) => encodeURIComponent(value).replace(/%3A|%40/g, decodeURIComponent);
