// A list that the server searches and pages. Its place is in the address, and it follows changes.

import { fill, h } from "./dom.js";
import { addressQuery, amend } from "./navigation.js";
import { action, empty, failure, listTable, searchBox, select, slot } from "./widgets.js";

const TYPING_MS = 200;
const IDLE_MS = 5000;
// A page of wide tables is slow to list, so it is asked for less often.
const PAUSE_PER_MS = 20;

/**
 * `load(query)` resolves to a page, and `columns(reload)` gives the table's columns. `filters` maps
 * a parameter to its [value, text] pairs. `pause(items)` is the time until the next look.
 */
export async function pagedList({ noun, load, columns, filters = {}, nothing, pause }) {
  // The cursors of this page and those before it, since a cursor leads only to older items.
  let trail = addressQuery().get("after")?.split(".") ?? [];
  let shown, latest, timer;
  const [rows, trouble, place] = [h("div", { tabindex: -1 }), slot(), h("span.muted")];
  const controls = filterControls(noun, filters, () => {
    moveTo([]);
    later(TYPING_MS);
  });
  const turn = (text, to) =>
    action("button", text, slot(), async () => {
      moveTo(to());
      await reload();
      if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
    });
  const newer = turn("Newer", () => trail.slice(0, -1));
  const older = turn("Older", () => [...trail, shown.next]);
  const pager = h("div.row.pager", newer, place, older);
  const list = h("div.stack", h("div.row.filters", controls), trouble, rows, pager);
  const chosen = () => controls.map(({ name, value }) => [name, value.trim()]);
  const isShown = () => list.isConnected && !list.closest("[inert]");

  function moveTo(cursors) {
    [trail, latest] = [cursors, null];
    if (isShown()) amend([...chosen(), ["after", trail.join(".")]]);
  }

  function later(delay) {
    clearTimeout(timer);
    timer = setTimeout(() => isShown() && (document.hidden ? later(delay) : reload()), delay);
  }

  async function reload() {
    const [mine, started] = [(latest = Symbol()), performance.now()];
    const given = [...chosen(), ["cursor", trail.at(-1)]].filter(([, value]) => value);
    const page = await load(new URLSearchParams(given)).catch((error) => ({ error }));
    if (mine !== latest) return;
    // The last item of the last page has been deleted.
    if (page.items?.length === 0 && trail.length) {
      moveTo(trail.slice(0, -1));
      return reload();
    }
    trouble.show(() => page.error && failure(page.error));
    if (!page.error) draw(page, given.length ? empty(`No ${noun} match.`) : nothing);
    const waited = performance.now() - started;
    later(Math.max(pause?.(page.items ?? []) || IDLE_MS, Math.min(PAUSE_PER_MS * waited, 60_000)));
  }

  function draw(page, none) {
    const fresh = page.items.length ? listTable(columns(reload), page.items) : none;
    const focused = list.contains(document.activeElement) && document.activeElement;
    redraw(rows, fresh, shown?.items ?? [], page.items);
    shown = page;
    [newer.disabled, older.disabled] = [!trail.length, !page.next];
    pager.hidden = newer.disabled && older.disabled;
    place.textContent = `Page ${trail.length + 1}`;
    if (focused && (!focused.isConnected || focused.disabled)) refocus(rows, focused);
  }

  await reload();
  return Object.assign(list, { reload });
}

function filterControls(noun, filters, oninput) {
  const query = addressQuery();
  const search = { name: "search", value: query.get("search"), maxlength: 200, oninput };
  return [
    searchBox(`Search ${noun}`, search),
    ...Object.entries(filters).map(([name, options]) =>
      select(options, { name, "aria-label": `Which ${noun}`, oninput }, query.get(name)),
    ),
  ];
}

/** Rows that have not changed stay, with their messages and any click that is under way. */
function redraw(place, fresh, before, after) {
  const [old, rows] = [place, fresh].map((table) => table.querySelectorAll("tbody tr"));
  const ids = (items) => items.map(({ id }) => id).join();
  if (!after.length || ids(before) !== ids(after)) return fill(place, fresh);
  after.forEach((item, at) => {
    if (JSON.stringify(item) !== JSON.stringify(before[at])) old[at].replaceWith(rows[at]);
  });
}

function refocus(place, gone) {
  const twin = [...place.querySelectorAll(gone.localName)].find((each) => each.isEqualNode(gone));
  (twin ?? place).focus({ preventScroll: true });
}
