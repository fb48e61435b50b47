// The first page: drop a file. It also finds other data for choices that were made earlier.

import { formAddress } from "../form/address.js";
import { Draft, requestIn } from "../form/draft.js";
import { choiceList } from "../form/labels.js";
import { readingFields, readingSection, split } from "../form/reading.js";
import { showRefusal } from "../form/refusals.js";
import { Problem, call, formOf, get } from "../lib/api.js";
import { fill, h, svg } from "../lib/dom.js";
import { counted, when } from "../lib/format.js";
import { go } from "../lib/navigation.js";
import { formFields } from "../lib/openapi.js";
import { card, clip, meter, table } from "../lib/widgets.js";
import { modelTable } from "./lists.js";

const ARROW = "M12 15V4m-4 4 4-4 4 4M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4";

export async function uploadPage({ query, signal }, notice) {
  const [fields, reading] = [await formFields("/datasets"), await readingFields()];
  const draft = new Draft(requestIn(query), fields);
  const [, choices] = split(draft.request, reading);
  const hasChoices = Object.keys(choices).length > 0;
  const outcome = h("div.stack.outcome");
  const chooser = h("input", { type: "file", multiple: true, onchange: takeChosen });
  let current;

  function takeChosen() {
    upload([...chooser.files].map((file) => async () => file));
    chooser.value = "";
  }

  /** Each of `sources` resolves to a file, as it is now. Several files are stacked. */
  async function upload(sources, { isRetry } = {}) {
    if (!sources.length) return;
    current?.abort();
    const mine = (current = new AbortController());
    const ended = AbortSignal.any([signal, mine.signal]);
    document.querySelector(".refusal")?.remove();
    try {
      const ids = [];
      for (const file of await Promise.all(sources.map(readable)))
        ids.push(await send(file, ended));
      if (!ended.aborted) go(formAddress(ids, choices));
    } catch (error) {
      if (ended.aborted) return;
      const isStale = error.code === "changed_file";
      const onclick = () => (isStale ? chooser.click() : upload(sources, { isRetry: true }));
      const again = h("button.primary", { onclick }, isStale ? "Choose it again" : "Try again");
      const unplaced = h("div");
      fill(outcome, unplaced, h("p", again));
      showRefusal(draft, error, unplaced);
      if (isStale && isRetry) chooser.click();
    }
  }

  async function send(file, signal) {
    signal.throwIfAborted();
    const onclick = () => {
      current.abort();
      fill(outcome);
      chooser.focus();
    };
    const [doing, bar] = [h("span", { role: "status" }), h("div")];
    const stop = h("button", { onclick }, "Cancel");
    fill(outcome, h("div.card.stack", h("p.row.spread", doing, stop), bar));
    const onProgress = (share) => {
      fill(doing, share < 1 ? "Uploading " : "Reading ", clip(file.name));
      fill(bar, meter(share));
    };
    onProgress(0);
    const options = Object.entries(split(draft.request, reading)[0]);
    const texts = options.map(([name, value]) => [
      name,
      Array.isArray(value) ? JSON.stringify(value) : value,
    ]);
    const form = formOf([...texts, ["file", file]]);
    return (await call("POST", "datasets", { form, onProgress, signal })).id;
  }

  const [title, subtitle] = hasChoices
    ? ["Choose the data to train on", "Your choices are kept. Drop a file, or pick a stored one."]
    : [
        "From a table to a model you can call",
        "Drop a file and pick the column to predict. Nothing needs cleaning or tuning.",
      ];
  const below = hasChoices
    ? [card("Your choices", null, choiceList(choices)), await storedCard(choices)]
    : await latestCard();
  return [
    notice,
    h(
      "div.hero.stack",
      h("h1", title),
      h("p.muted", subtitle),
      dropZone(chooser, upload, signal),
      outcome,
      h("div.card", readingSection(draft, reading)),
    ),
    below,
  ];
}

/** A browser will not read a file that has been saved since it was chosen, nor a folder. */
async function readable(source) {
  try {
    const file = await source();
    await file.stream().getReader().read();
    return file;
  } catch {
    const detail = "It has been changed or moved since you chose it, or it is a folder.";
    throw new Problem({ title: "The browser cannot read the file", code: "changed_file", detail });
  }
}

/** Unlike its file, a dropped item's entry can be read again after the file has been corrected. */
function sourceOf(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  const fresh = () => new Promise((resolve) => entry.file(resolve, () => resolve(file)));
  return entry?.isFile ? fresh : async () => file;
}

/** A drop anywhere on the page counts: the browser would leave the page to show the file. */
function dropZone(chooser, upload, signal) {
  const zone = h(
    "label.drop",
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ARROW })),
    h("strong", "Drop a file here, or choose one"),
    h("span.muted", "CSV, Excel, ods, Parquet, JSON, SPSS, Stata, SAS or ARFF"),
    h("small", "Several files with the same columns make one table."),
    chooser,
  );
  const hover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type !== "drop") return;
    upload([...event.dataTransfer.items].filter(({ kind }) => kind === "file").map(sourceOf));
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, hover, { signal });
  return zone;
}

async function latestCard() {
  const { items } = await get("models?limit=5");
  const all = h("a", { href: "#/models" }, "All models");
  return items.length > 0 && card("Latest models", all, modelTable(items));
}

async function storedCard(choices) {
  const { items } = await get("datasets?limit=10");
  const link = ({ id, filename }) =>
    h("a", { href: `#${formAddress([id], choices)}` }, clip(filename ?? id));
  const columns = [
    ["Dataset", link],
    ["Size", ({ rows }) => counted(rows, "row"), "number"],
    ["Created", ({ created_at }) => h("span.muted", when(created_at))],
  ];
  return items.length > 0 && card("Latest datasets", null, table(columns, items));
}
