// The console: which page each address shows.

import { fill, h } from "./lib/dom.js";
import { askForKey } from "./lib/key.js";
import { empty, failure, refresh } from "./lib/widgets.js";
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

let visit;

async function content(section, id, query, signal) {
  const page = PAGES.get(id ? `${section}/` : section);
  if (!page) return empty("There is no such page. ", h("a", { href: "#/" }, "Start again"));
  return page({ id: id && decodeURIComponent(id), query: new URLSearchParams(query), signal });
}

async function show(event) {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [place, query] = location.hash.slice(2).split("?");
  const [section, id] = place.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  const page = await content(section, id, query, signal).catch(failure);
  if (signal.aborted) return;
  const title = fill(document.querySelector("main"), page).querySelector("h1")?.firstChild;
  document.title = title && section ? `${title.textContent} · logitd` : "logitd";
  if (event?.newURL) scrollTo(0, 0);
}

async function changeKey() {
  if (await askForKey("It is kept until this tab closes; an empty one signs out.")) refresh();
}

document.querySelector(".top").append(h("button.quiet", { onclick: changeKey }, "Key"));
addEventListener("hashchange", show);
show();
