// Moving between pages, and the state that a page keeps in its address.

const left = new Map();
const parts = () => location.hash.slice(1).split("?");

/** Until the next page is shown, the one that is left takes no input. */
export function go(address) {
  document.querySelector("main").inert = true;
  if (location.hash === `#${address}`) refresh();
  else location.hash = address;
}

export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

export const addressQuery = () => new URLSearchParams(parts()[1]);

/** Keep a page's state in its address, for Back and a reload, without showing the page anew. */
export function remember(values) {
  const [[place], text] = [parts(), String(new URLSearchParams(values))];
  history.replaceState(history.state, "", `#${place}${text && `?${text}`}`);
}

/** As `remember`, for some of the names. An empty value removes its name. */
export function amend(pairs) {
  const others = [...addressQuery()].filter(([name]) => !pairs.some(([own]) => own === name));
  remember([...others, ...pairs.filter(([, value]) => value)]);
}

/** A page's address, with the state that it last had. */
export const lastVisited = (place) => left.get(place) ?? place;

addEventListener("hashchange", ({ oldURL }) => {
  const address = oldURL && new URL(oldURL).hash.slice(1);
  left.set(address.split("?")[0], address);
});
