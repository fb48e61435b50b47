// A request, to read.

import { count, shown } from "../lib/format.js";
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
  const more = items.length > SHOWN_ITEMS ? ` and ${count(items.length - SHOWN_ITEMS)} more` : "";
  return items.slice(0, SHOWN_ITEMS).join(", ") + more || "default";
}
