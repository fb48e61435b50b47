// A job, followed until it ends. It outlives its model and its datasets.

import { lossPicture } from "../charts/pictures.js";
import { trainAgainLink } from "../form/address.js";
import { choiceList } from "../form/choices.js";
import { call, find, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, counted, number, path, when, words } from "../lib/format.js";
import {
  action,
  badge,
  card,
  failure,
  heading,
  meter,
  notice,
  slot,
  whole,
} from "../lib/widgets.js";
import { worded } from "../lib/wording.js";
import { datasetLink, isActive } from "./lists.js";

const PAUSE_MS = 250;
const RETRY_MS = 2000;
// The server draws each picture, and may be busy with the job.
const PICTURE_MS = 1000;
const SHOWN_DATASETS = 10;

const hasPoints = ({ items, trials }) => items.length + trials.length > 0;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function jobPage({ id, signal }) {
  const url = path`jobs/${id}`;
  let job = await get(url);
  const [status, state, curve, errors] = [h("span.row"), h("div.stack"), slot(), slot()];
  const cancel = action("button.danger", "Cancel", errors, () => call("POST", `${url}/cancel`));
  const again = h("a.button.primary", "Train again");
  const loss = card("Loss", null, curve);
  let drawnAt = -Infinity;

  async function show() {
    // In place of this page, so that going back leads to the form.
    if (job.model && (await find(path`models/${job.model}`))) {
      return signal.aborted || location.replace(path`#/models/${job.model}`);
    }
    const hadFocus = document.activeElement === cancel;
    [cancel.hidden, again.hidden] = [!isActive(job), isActive(job)];
    again.href = trainAgainLink(job);
    if (hadFocus && cancel.hidden) again.focus();
    fill(status, badge(job.status, job.status));
    fill(state, isActive(job) ? progress(job) : ending(job));
    const hasCurve = isActive(job) ? job.status === "running" : hasPoints(await get(`${url}/loss`));
    loss.hidden = !hasCurve;
    if (!hasCurve || (isActive(job) && performance.now() < drawnAt + PICTURE_MS)) return;
    await curve.show(() => lossPicture(url, [], { signal }));
    drawnAt = performance.now();
  }

  async function follow() {
    let lost = false;
    while (isActive(job) && !signal.aborted) {
      await pause(lost ? RETRY_MS : PAUSE_MS);
      try {
        job = await get(url, { signal });
        await show();
        lost = false;
      } catch (error) {
        fill(state, failure(error));
        lost = true;
        if (error.code !== "unavailable") return;
      }
    }
  }

  const [data] = await Promise.all([dataList(job.datasets), show()]);
  follow();
  const title = [`Training ${job.name ?? "a model"}`, status];
  return [
    heading(title, `${job.id} · ${when(job.created_at)}`, again, cancel),
    errors,
    state,
    loss,
    card("Data and choices", null, data, choiceList(job.request)),
  ];
}

function progress(job) {
  const { stage = "waiting for a worker", fraction = 0, iteration, loss } = job.progress ?? {};
  const figures =
    Number.isFinite(loss) && `Iteration ${count(iteration ?? 0)} · loss ${number(loss, 6)}`;
  const attempt = job.attempt > 1 && ` (attempt ${job.attempt})`;
  return h(
    "div.card.stack",
    h("p.row.spread", h("span", words(stage), attempt), h("span.muted", figures)),
    meter(fraction),
  );
}

function ending({ status, error }) {
  if (!error) {
    const text = "The job succeeded, and its model has since been deleted.";
    return notice("warn", "Model deleted", text);
  }
  const tone = status === "cancelled" ? "warn" : "bad";
  const text = [worded(error.detail), " Train again has all your choices."];
  return Object.assign(notice(tone, error.title, text), { role: "alert" });
}

async function dataList(ids) {
  const item = async (id) => {
    const dataset = await find(path`datasets/${id}`);
    if (!dataset) return h("p", whole(id), " ", badge("deleted", "warn"));
    return h("p", datasetLink(dataset), h("span.muted", ` · ${counted(dataset.rows, "row")}`));
  };
  const others = ids.length - SHOWN_DATASETS;
  const items = await Promise.all(ids.slice(0, SHOWN_DATASETS).map(item));
  return h("div", items, others > 0 && h("p.muted", `and ${counted(others, "other")}`));
}
