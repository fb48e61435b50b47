// Moving between pages. Until the next one is shown, the one that is left takes no input.

export function go(address) {
  document.querySelector("main").inert = true;
  if (location.hash === `#${address}`) refresh();
  else location.hash = address;
}

export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** Keep a page's state in its address, for Back and a reload, without showing the page anew. */
export function remember(values) {
  const query = String(new URLSearchParams(values));
  history.replaceState(null, "", location.hash.split("?")[0] + (query && `?${query}`));
}
