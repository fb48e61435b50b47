// A request, to read.

import { firstOf, shown } from "../lib/format.js";
import { facts } from "../lib/widgets.js";
import { labelOf } from "../lib/wording.js";

const SHOWN_ITEMS = 8;
const LONG = 60;

export function choiceList(request) {
  const list = facts(Object.entries(request).map(([name, value]) => [labelOf(name), told(value)]));
  for (const fact of list.children) fact.classList.toggle("across", fact.textContent.length > LONG);
  return list;
}

export function told(value) {
  if (typeof value !== "object" || value === null) return String(value);
  const items = Array.isArray(value)
    ? value.map((item) => (Array.isArray(item) ? item.join(" × ") : shown(item)))
    : Object.entries(value).map(([name, each]) => `${name}: ${told(each)}`);
  return firstOf(items, SHOWN_ITEMS) || "default";
}
