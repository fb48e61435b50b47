// A job, followed until it ends.

import { runChart } from "../charts/loss.js";
import { call, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number, path, when, words } from "../lib/format.js";
import { action, badge, card, failure, heading, meter, slot } from "../lib/widgets.js";

const PAUSE_MS = 250;
const RETRY_MS = 2000;

export const isActive = (job) => ["queued", "running"].includes(job.status);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function jobPage({ id, signal }) {
  const url = path`jobs/${id}`;
  let job = await get(url);
  const [status, state, curve, errors] = [h("span.row"), h("div.stack"), h("div.stack"), slot()];
  const cancel = action("button.danger", "Cancel", errors, () => call("POST", `${url}/cancel`));

  async function update() {
    const [latest, loss] = await Promise.all([
      get(url, { signal }),
      get(`${url}/loss`, { signal }),
    ]);
    job = latest;
    cancel.hidden = !isActive(job);
    fill(status, badge(job.status, job.status));
    fill(state, job.error ? failure(job.error) : progress(job));
    fill(curve, runChart(loss, 380));
    // In place of this page, so that going back leads to the form.
    if (job.model) location.replace(path`#/models/${job.model}`);
  }

  async function follow() {
    let lost = false;
    while (isActive(job) && !signal.aborted) {
      await pause(lost ? RETRY_MS : PAUSE_MS);
      try {
        await update();
        lost = false;
      } catch (error) {
        fill(state, failure(error));
        lost = true;
        if (error.code !== "unavailable") return;
      }
    }
  }

  await update();
  follow();
  const back = job.dataset && h("a.button", { href: path`#/datasets/${job.dataset}` }, "Dataset");
  return [
    heading(
      [`Training ${job.name ?? "a model"}`, status],
      `${job.id} · ${when(job.created_at)}`,
      back,
      cancel,
    ),
    errors,
    card("Loss", null, state, curve),
  ];
}

function progress(job) {
  if (!isActive(job)) return null;
  const { stage = "waiting for a worker", fraction = 0, iteration, loss } = job.progress ?? {};
  const figures =
    Number.isFinite(loss) && `Iteration ${count(iteration ?? 0)} · loss ${number(loss, 6)}`;
  const attempt = job.attempt > 1 && ` (attempt ${job.attempt})`;
  return [
    h("p.row.spread", h("span", words(stage), attempt), h("span.muted", figures)),
    meter(fraction),
  ];
}
