// The first page: drop a file. It also finds other data for choices that were made earlier.

import { formAddress } from "../form/address.js";
import { choiceList } from "../form/choices.js";
import { textOf } from "../form/controls.js";
import { Draft, requestIn } from "../form/draft.js";
import { dropZone, readable } from "../form/files.js";
import { readingSection, split } from "../form/reading.js";
import { clearRefusal, showRefusal } from "../form/refusals.js";
import { call, formOf, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, datasetName } from "../lib/format.js";
import { go } from "../lib/navigation.js";
import { formFields } from "../lib/openapi.js";
import { card, empty, listTable, meter, searchBox, slot, whole } from "../lib/widgets.js";
import { CREATED, modelTable } from "./lists.js";

export async function uploadPage({ query, signal }, notice) {
  const draft = new Draft(requestIn(query), formFields("/datasets"));
  const [, choices] = split(draft.request);
  const hasChoices = Object.keys(choices).length > 0;
  const [title, subtitle] = hasChoices
    ? ["Choose the data to train on", "Your choices are kept. Drop a file, or pick a stored one."]
    : [
        "From a table to a model you can call",
        "Drop a file and pick the column to predict. Nothing needs cleaning or tuning.",
      ];
  const hero = [h("h1", title), h("p.muted", subtitle), uploadForm(draft, signal)];
  const below = hasChoices
    ? [card("Your choices", null, choiceList(choices)), storedCard(choices)]
    : await latestCard();
  return [notice, h("div.hero.stack", hero), below];
}

function uploadForm(draft, signal) {
  const [bar, zone] = [h("div.action-bar"), dropZone(upload, signal)];
  let current, retry;

  /** A later call ends an earlier one. Several files are stacked. */
  async function upload(sources, isRetry = false) {
    if (!sources.length) return;
    stop();
    const ended = AbortSignal.any([signal, current.signal]);
    let file;
    try {
      const ids = [];
      for (file of await Promise.all(sources.map(readable))) ids.push(await send(file, ended));
      if (!ended.aborted) go(formAddress(ids, split(draft.request)[1]));
    } catch (error) {
      if (ended.aborted) return;
      const isStale = error.code === "changed_file";
      retry = isStale ? () => zone.control.click() : () => upload(sources, true);
      const again = h("button.primary", isStale ? "Choose it again" : "Try again");
      const unplaced = h("div.unplaced");
      fill(bar, unplaced, h("p.row.spread", whole(file?.name ?? ""), again));
      showRefusal(draft, error, unplaced);
      if (document.activeElement === document.body) again.focus();
      if (isStale && isRetry) retry();
    }
  }

  function stop() {
    current?.abort();
    [current, retry] = [new AbortController(), undefined];
    clearRefusal();
    fill(bar);
  }

  async function send(file, signal) {
    signal.throwIfAborted();
    const onclick = ({ detail }) => {
      if (detail > 1) return; // It takes the place of Try again, which may be double-clicked.
      stop();
      zone.control.focus();
    };
    const [doing, progress] = [h("span", { role: "status" }), h("div")];
    const cancel = h("button", { type: "button", onclick }, "Cancel");
    fill(bar, h("p.row.spread", doing, cancel), progress);
    const onProgress = (share) => {
      fill(doing, share < 1 ? "Uploading " : "Reading ", whole(file.name));
      fill(progress, meter(share));
    };
    onProgress(0);
    const options = Object.entries(split(draft.request)[0]);
    const form = formOf([...options.map(([name, value]) => [name, textOf(value)]), ["file", file]]);
    return (await call("POST", "datasets", { form, onProgress, signal })).id;
  }

  const onsubmit = (event) => {
    event.preventDefault();
    retry?.();
  };
  return h("form.stack", { onsubmit }, zone, h("div.card", readingSection(draft)), bar);
}

async function latestCard() {
  const { items } = await get("models?limit=5");
  const all = h("a", { href: "#/models" }, "All models");
  return items.length > 0 && card("Latest models", all, modelTable(items));
}

function storedCard(choices) {
  const link = (dataset) =>
    h("a", { href: `#${formAddress([dataset.id], choices)}` }, whole(datasetName(dataset)));
  const columns = [
    ["Dataset", link, "title"],
    ["Size", ({ rows }) => counted(rows, "row"), "number"],
    CREATED,
  ];
  const list = async () => {
    const query = new URLSearchParams({ limit: 10, search: search.value.trim() });
    const { items } = await get(`datasets?${query}`);
    return items.length ? listTable(columns, items) : empty("No dataset was found.");
  };
  const search = searchBox("Search the datasets", {
    placeholder: "Search",
    oninput: () => place.show(list),
  });
  const place = slot(list);
  return card("Latest datasets", search, place);
}
