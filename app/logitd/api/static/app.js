// The console: which page each address shows, and to whom.

import { get } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { path } from "./lib/format.js";
import { allowed, currentKey, forgetKey, setScope } from "./lib/key.js";
import { go, refresh } from "./lib/navigation.js";
import { openapi } from "./lib/openapi.js";
import { badge, card, empty, failure, field, sendingForm, slot } from "./lib/widgets.js";
import { comparePage } from "./pages/compare.js";
import { datasetPage } from "./pages/dataset.js";
import { jobPage } from "./pages/job.js";
import { datasetsPage, jobsPage, modelsPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";
import { uploadPage } from "./pages/upload.js";

// A page takes {id, query, signal} and resolves to its content. The signal aborts on leaving it.
const PAGES = new Map([
  ["", uploadPage],
  ["models", modelsPage],
  ["models/", modelPage],
  ["compare", comparePage],
  ["jobs", jobsPage],
  ["jobs/", jobPage],
  ["datasets", datasetsPage],
  ["datasets/", datasetPage],
]);

const main = document.querySelector("main");
const account = document.querySelector(".top").appendChild(h("div.account"));
const scrolled = new Map();
let visit;
history.scrollRestoration = "manual";

async function show(event) {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  if (event?.oldURL) scrolled.set(event.oldURL, scrollY);
  // An entry of the history has a state once it has been shown, so this tells Back from a link.
  const top = event?.newURL ? (history.state && scrolled.get(event.newURL)) || 0 : scrollY;
  history.replaceState("shown", "");
  const [, section, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  main.inert = true;
  const page = await content(section, id, query, signal).catch(refused);
  if (signal.aborted) return;
  const title = fill(main, page).querySelector("h1")?.firstChild;
  main.inert = false;
  main.focus({ preventScroll: true });
  document.title = title && section ? `${title.textContent} · logitd` : "logitd";
  scrollBack(top);
}

/** Cards load on their own, so the page may not have its height yet. */
function scrollBack(top) {
  main.style.minHeight = top ? `calc(${top}px + 100vh - 54px)` : "";
  main.style.overflowAnchor = top ? "none" : "";
  scrollTo(0, top);
}

async function content(section, id, query, signal) {
  const [key] = await Promise.all([get("key", { signal }), openapi()]);
  showKey(key);
  const page = PAGES.get(id ? `${section}/` : section);
  if (!page) return empty("There is no such page. ", h("a", { href: "#/" }, "Start again"));
  if (page !== modelPage && !allowed("train")) return modelChooser();
  return page({ id: id && decodeURIComponent(id), query: new URLSearchParams(query), signal });
}

function refused(error) {
  if (error.code !== "unauthorized") {
    return [failure(error), h("p", h("button", { onclick: refresh }, "Try again"))];
  }
  forgetKey();
  fill(account);
  return empty("This server needs a key. ", h("button.primary", { onclick: refresh }, "Sign in"));
}

function showKey({ scope, required }) {
  setScope(scope);
  for (const link of document.querySelectorAll("nav .browsing")) link.hidden = !allowed("train");
  const out = h("button.quiet", { onclick: signOut }, "Sign out");
  fill(account, required && currentKey() && [badge(`${scope} key`), out]);
}

function signOut() {
  visit.abort();
  fill(main, refused({ code: "unauthorized" })).inert = false;
  document.title = "logitd";
}

/** A key that only predicts cannot list the models. */
function modelChooser() {
  const [name, errors] = [h("input", { required: true }), slot()];
  const open = async () => {
    const { id } = await get(path`models/${name.value.trim()}`);
    go(path`/models/${id}`);
  };
  const help = "This key can only predict. Training and the lists need a key with the scope train.";
  const controls = [field("Model name", name, help), errors, h("p", h("button.primary", "Open"))];
  return card("Open a model", null, sendingForm("form.stack", errors, open, controls));
}

// A key may be revoked, and another given or not, while a page is open.
addEventListener("keychange", () =>
  currentKey() ? get("key").then(showKey, () => {}) : signOut(),
);
addEventListener("hashchange", show);
show();
