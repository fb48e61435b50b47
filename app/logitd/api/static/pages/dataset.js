// A table's profile, and the form that trains on it. The table is one dataset, or several stacked.

import { formAddress, queryOf } from "../form/address.js";
import { told } from "../form/choices.js";
import { columnsCard } from "../form/columns.js";
import { Draft, requestIn } from "../form/draft.js";
import { sendable, withoutAbsent } from "../form/features.js";
import { parametersCard, requestSection } from "../form/parameters.js";
import { readingSection, split } from "../form/reading.js";
import { advice, refusable, showRefusal } from "../form/refusals.js";
import { shapeCard } from "../form/shape.js";
import { targetCard } from "../form/target.js";
import { call, find, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, counted, datasetName, path } from "../lib/format.js";
import { go, remember } from "../lib/navigation.js";
import { formFields } from "../lib/openapi.js";
import { action, clip, heading, notice, sendingForm, slot } from "../lib/widgets.js";
import { uploadPage } from "./upload.js";

export async function datasetPage({ id, query, signal }) {
  const ids = id.split(",");
  const [job, ...found] = await Promise.all([
    query.has("job") && find(path`jobs/${query.get("job")}`),
    ...ids.map((each) => find(path`datasets/${each}`)),
  ]);
  const datasets = found.filter(Boolean);
  const deleted = ids.filter((_, at) => !found[at]);
  const loss = deleted.length > 0 && deletedNotice(deleted, datasets.length);
  if (!datasets.length) return uploadPage({ query, signal }, loss);

  const single = datasets.length === 1 && datasets[0];
  const stack = new URLSearchParams(datasets.map(({ id }) => ["dataset", id]));
  const profile = single || (await get(`datasets/stack?${stack}`));
  const request = { ...single.options, ...requestIn(query) };
  const draft = new Draft(request, formFields("/train"), profile.columns);
  const [errors, unplaced] = [slot(), h("div.unplaced")];
  const body = (dataset = single.id ?? datasets.map(({ id }) => id)) => ({
    dataset,
    ...split(sendable(draft))[1],
  });
  const readAgain = (options) =>
    call("POST", "datasets", { json: { dataset: single.id, ...options }, signal });
  const readButton = (label, options) =>
    action("button", label, errors, () =>
      refusable(draft, unplaced, async () => {
        go(formAddress([(await readAgain(options())).id], split(draft.request)[1]));
      }),
    );

  // If an answer is lost and Train is pressed again, the server knows the request by this key.
  let key, reread;
  draft.watch(null, () => {
    [key, reread] = [crypto.getRandomValues(new Uint32Array(4)).join("-"), undefined];
  });
  async function train() {
    const [options] = split(draft.request);
    if (single && !isSame(options, single.options)) reread ??= (await readAgain(options)).id;
    const headers = { "Idempotency-Key": key };
    const job = await call("POST", "train", { json: body(reread), headers });
    if (signal.aborted) return;
    // Going back then shows why it failed, if it does.
    remember({ ...queryOf(draft.request), job: job.id });
    go(path`/jobs/${job.id}`);
  }

  const again = readButton("Read again", () => split(draft.request)[0]);
  const form = sendingForm(
    "form.stack.training",
    errors,
    () => refusable(draft, unplaced, train),
    absentNotice(draft),
    h("div.columns", targetCard(draft, profile.rows), shapeCard(draft)),
    columnsCard(draft),
    parametersCard(draft),
    h(
      "div.card.stack",
      single && readingSection(draft, single.source, h("p", again)),
      requestSection(draft, body),
    ),
    h(
      "div.action-bar",
      errors,
      unplaced,
      h("div.row.spread", summary(draft), h("button.primary", "Train")),
    ),
  );
  // Once the page has been put in place.
  if (job?.status === "failed") {
    setTimeout(() => signal.aborted || showRefusal(draft, job.error, unplaced));
  }

  const otherData = draft.watch(h("a.button", "Use other data"), (link) => {
    link.href = `#${formAddress([], draft.request)}`;
  });
  const sheets = (single.source?.other_sheets ?? []).map((sheet) =>
    readButton(sheet, () => ({ sheet })),
  );
  return [
    heading(
      single ? datasetName(single) : `${datasets.length} datasets`,
      about(profile, datasets),
      otherData,
    ),
    loss,
    sheets.length > 0 && h("p.row.sheets", h("span.muted", "Read another sheet:"), sheets),
    profile.warnings.map((warning) => advice(draft, "warn", warning, warning.columns[0])),
    form,
  ];
}

const sorted = (object) => JSON.stringify(Object.entries(object).sort());
const isSame = (one, other) => sorted(one) === sorted(other);

function about({ rows, columns, source }, datasets) {
  const size = bytes(datasets.reduce((sum, { size }) => sum + size, 0));
  const delimiter = source.delimiter && `split\u00a0at\u00a0${JSON.stringify(source.delimiter)}`;
  const origin =
    datasets.length > 1
      ? [`stacked from ${told(datasets.map(datasetName))}`]
      : [source.format, source.encoding, delimiter, source.sheet && `sheet ${source.sheet}`];
  const parts = [counted(rows, "row"), counted(columns.length, "column"), size, ...origin];
  return parts.filter(Boolean).join(" · ");
}

const summary = (draft) =>
  draft.watch(h("span.summary"), (place) => {
    const { target, formula } = draft.request;
    const from = ` from ${counted(draft.features.size, "feature")}`;
    const plain = target ? ["Predict ", h("b", clip(String(target))), from] : "Choose a target";
    fill(place, formula ? "Train by the formula" : plain);
  });

function deletedNotice(ids, others) {
  const rest = others > 0 && ` This form trains on the ${counted(others, "other")} only.`;
  const title = ids.length > 1 ? "Datasets deleted" : "Dataset deleted";
  return notice("warn", title, `The server no longer has ${told(ids)}.`, rest);
}

/** Choices that came from another table may name columns that this one lacks. */
function absentNotice(draft) {
  return draft.watch(h("div.absent"), (place) => {
    const [names, rest] = withoutAbsent(draft);
    const onclick = () => {
      draft.replace(rest);
      place.closest("form").querySelector("select").focus();
    };
    const forget = h("button.small", { type: "button", onclick }, "Forget them");
    const text = `Your choices name columns that this table lacks: ${told(names)}. `;
    fill(place, notice("warn", "Other columns", text, forget)).hidden = !names.length;
  });
}
