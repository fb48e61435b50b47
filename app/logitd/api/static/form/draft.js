// The form's one state: a request as the API takes it. Controls read it, change it and watch it.

import { parseJson } from "../lib/json.js";
import { remember } from "../lib/navigation.js";
import { queryOf } from "./address.js";
import { entries, featuresOf, transformsOf } from "./features.js";

export class Draft {
  #watchers = [];

  /** `fields` are a route's schemas by name, and `columns` those of a table's profile. */
  constructor(request, fields, columns = []) {
    this.schemas = fields;
    this.columns = new Map(columns.map((column) => [column.name, column]));
    this.#take(request);
  }

  /** A field that is set to undefined is left out. */
  set(changes) {
    this.replace({ ...this.request, ...changes });
  }

  /** Sets one member of a field that is an object, such as a column's type. */
  setMember(field, name, value) {
    this.set({ [field]: withMember(entries(this.request[field]), name, value) });
  }

  member(field, name) {
    return Object.hasOwn(this.request[field] ?? {}, name) ? this.request[field][name] : undefined;
  }

  replace(request) {
    this.#take(request);
    for (const update of this.#watchers) update();
    remember(queryOf(this.request));
  }

  /** Calls `update(element)` now and after each change. */
  watch(element, update) {
    this.#watchers.push(() => update(element));
    update(element);
    return element;
  }

  shownIf(element, test) {
    return this.watch(element, () => (element.hidden = !test()));
  }

  typeOf(name) {
    return this.member("types", name) ?? this.columns.get(name).type;
  }

  #take(request) {
    this.request = Object.fromEntries(entries(request).filter(([, value]) => isGiven(value)));
    this.features = featuresOf(this.request, this.columns);
    this.transforms = transformsOf(this);
  }
}

const isGiven = (value) => value !== undefined && value !== null && value !== "";

/** An object of these pairs and one more, or one fewer. Undefined in place of an empty one. */
export function withMember(pairs, name, value) {
  const members = [...new Map(pairs).set(name, value)].filter(([, each]) => isGiven(each));
  return members.length ? Object.fromEntries(members) : undefined;
}

/** The request in an address. One that was cut short, as in a pasted link, counts as empty. */
export function requestIn(query) {
  try {
    return parseJson(query.get("request")) ?? {};
  } catch {
    return {};
  }
}
