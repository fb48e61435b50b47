// Small parts that several pages use.

import { fill, h, newId } from "./dom.js";
import { percent, words } from "./format.js";
import { worded } from "./wording.js";

const SHOWN_COLUMNS = 20;

export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const clip = (text) => h("bdi.clip", { title: text }, text);
/** A name in full, on as many lines as it takes. */
export const whole = (text) => h("bdi.whole", text);
export const empty = (...text) => h("p.empty", text);

export function heading(title, subtitle, ...actions) {
  const text = h("div", h("h1.row", title), h("p.muted", subtitle));
  return h("header.row.spread", text, h("div.row", actions));
}

export function card(title, controls, ...content) {
  const header = h("header.row.spread", h("h2", title), h("div.row", controls));
  return h("section.card.stack", { "aria-label": title }, header, content);
}

export const notice = (tone, title, ...text) => h(`p.notice.${tone}`, h("strong", title), text);

export function warning({ code, detail, columns = [] }) {
  const isNamed = ["'", '"'].some((quote) => detail.includes(quote + columns[0] + quote));
  const unnamed = isNamed ? [] : columns;
  const names = unnamed.slice(0, SHOWN_COLUMNS).map((name) => [" ", h("code", name)]);
  const more = unnamed.length > SHOWN_COLUMNS && " …";
  const listed = names.length > 0 && [" Columns:", names, more];
  return notice("warn", words(code), worded(detail), listed);
}

export function failure({ title, detail, message }) {
  return Object.assign(notice("bad", title, worded(detail ?? message)), { role: "alert" });
}

export function meter(share, colour) {
  return h("span.meter", { style: { "--share": share, "--colour": colour ?? "" } }, h("i"));
}

export function field(label, control, help) {
  control.id = newId();
  return h("div.field", h("label", { for: control.id }, label), control, help && h("small", help));
}

export const tickBox = (label, attributes) =>
  h("label.tick-box", h("input", { type: "checkbox", ...attributes }), h("span", label));

export const searchBox = (label, attributes) =>
  h("input", { type: "search", placeholder: label, "aria-label": label, ...attributes });

export function datalist(values) {
  const options = values.map((value) => h("option", { value }));
  return h("datalist", { id: newId() }, options);
}

/** A text field that suggests values, and takes any other too. */
export function suggestingField(label, attributes, suggestions, help) {
  const list = datalist(suggestions);
  const input = h("input", { ...attributes, list: list.id, autocomplete: "off" });
  const labelled = field(label, input, help);
  labelled.append(list);
  return labelled;
}

/** Options are values, or [value, text] pairs. */
export function select(options, attributes = {}, chosen = undefined) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const items = pairs.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, items);
}

/** Columns are [heading, item => cell, class]. */
export function table(columns, items) {
  const head = h(
    "tr",
    columns.map(([title, , kind]) => h("th", { class: kind }, title)),
  );
  const row = (item) =>
    h(
      "tr",
      columns.map(([title, cell, kind]) => h("td", { class: kind, "data-label": typeof title === "string" && title }, cell(item))),
    );
  return h("div.scroll", h("table", h("thead", head), h("tbody", items.map(row))));
}

/** A table whose rows become blocks of labelled cells where it would not fit. */
export const listTable = (columns, items) => h("div.list", table(columns, items));

/** Two shares for each row of [label, first, second]. The first bar is hollow, the second solid. */
export function pairedBars([title, first, second], rows) {
  const most = Math.max(...rows.flatMap(([, ...shares]) => shares)) || 1;
  const bar = (selector, share) => h(selector, { style: { "--share": share / most } });
  const columns = [
    [title, ([label]) => whole(label)],
    ["", ([, a, b]) => [bar("i.portion.hollow", a), bar("i.portion", b)], "bars"],
    [[h("i.portion.hollow"), first], ([, share]) => percent(share), "number"],
    [[h("i.portion"), second], ([, , share]) => percent(share), "number"],
  ];
  const bars = table(columns, rows);
  bars.classList.add("paired");
  return bars;
}

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export function snippet(text) {
  const code = h("pre", text);
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(code);
    // Browsers offer the clipboard only on HTTPS and localhost. Elsewhere the text stays selected.
    await navigator.clipboard?.writeText(text);
    target.textContent = navigator.clipboard ? "Copied" : "Selected";
  };
  return h("div.snippet", code, h("button.quiet", { type: "button", onclick }, "Copy"));
}

/** A place for content that takes time. `show(make)` puts there its latest result, or its error. */
export function slot(make) {
  const element = h("div.stack");
  let latest;
  element.show = async (next) => {
    const mine = (latest = Symbol());
    const content = await (async () => next())().catch(failure);
    if (mine === latest) fill(element, content).hidden = !element.firstChild;
  };
  if (make) element.show(make);
  else element.hidden = true;
  return element;
}

export function reveal(element) {
  for (let outer = element; outer; outer = outer.parentElement) {
    if (outer.localName === "details") outer.open = true;
  }
  element.scrollIntoView({ block: "nearest" });
}

/**
 * The handler of an event that sends something. It ignores events while it works, and the second
 * click of a double click. It shows a failure in `errors`, a slot, and brings that into view.
 */
function guarded(errors, work) {
  return async (event) => {
    event.preventDefault();
    const source = event.currentTarget;
    if (source.ariaBusy || event.detail > 1) return;
    // Not `disabled`, which would take the focus from someone who uses the keyboard.
    source.ariaBusy = "true";
    await errors.show(async () => void (await work(event)));
    source.ariaBusy = null;
    if (!errors.hidden) reveal(errors);
  };
}

export const action = (selector, label, errors, work) =>
  h(selector, { type: "button", onclick: guarded(errors, work) }, label);

export const sendingForm = (selector, errors, work, ...content) =>
  h(selector, { onsubmit: guarded(errors, work) }, content);
