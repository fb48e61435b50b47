// The form's address, which holds the whole request. So it outlives the job or model it came from.

import { path } from "../lib/format.js";

export const queryOf = (request) =>
  Object.keys(request).length ? { request: JSON.stringify(request) } : {};

/** With no dataset, it leads to the page that asks for a file. */
export function formAddress(datasets, request, more = {}) {
  const place = datasets.length ? `/datasets/${datasets.map((id) => path`${id}`)}` : "/";
  const query = String(new URLSearchParams({ ...queryOf(request), ...more }));
  return place + (query && `?${query}`);
}

/** From a job or a model. A job's error is shown in the form, beside its cause. */
export function trainAgainLink(origin) {
  const { id, datasets, request, name, error } = origin;
  const again = {
    ...request,
    // An imported model's request has the name that it was exported from.
    name: name ?? undefined,
    // In new data the other class may be the rarer, which would reverse a threshold or a scorecard.
    positive_class: guessedClass(origin) ?? request.positive_class,
  };
  return `#${formAddress(datasets, again, error ? { job: id } : {})}`;
}

const guessedClass = ({ progress, warnings, positive_class }) =>
  warnings?.some(({ code }) => code === "positive_class_guessed")
    ? positive_class
    : progress?.guessed_class;
