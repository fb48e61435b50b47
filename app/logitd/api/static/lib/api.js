// Calls to the API. Paths are relative, so the console also works under a proxy's prefix.

import { parseJson } from "./json.js";
import { askForKey, currentKey } from "./key.js";

export class Problem extends Error {
  constructor(body) {
    super(body.detail);
    Object.assign(this, body);
  }
}

// XMLHttpRequest, because fetch cannot report the progress of an upload.
function exchange(method, url, { json, form, headers, onProgress, signal }, key) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.responseType = "blob";
    for (const header of Object.entries(headers ?? {})) request.setRequestHeader(...header);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal?.reason);
    request.onerror = () => reject(unreachable("The server did not answer."));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(json ? JSON.stringify(json) : form);
  });
}

const unreachable = (detail) => new Problem({ title: "No answer", code: "unavailable", detail });

/** The finished request. Asks for a key when the server wants one; throws any other Problem. */
export async function send(method, url, options = {}) {
  const key = currentKey();
  const answer = await exchange(method, url, options, key);
  if (answer.status < 400) return answer;
  if (answer.status === 401) {
    const reason = key ? "The server did not accept that key." : "This server needs a key.";
    if (key !== currentKey() || (await askForKey(reason))) return send(method, url, options);
  }
  if (!answer.response.type.includes("problem+json")) throw unreachable(`Status ${answer.status}.`);
  throw new Problem(JSON.parse(await answer.response.text()));
}

export const blob = async (method, url, options) => (await send(method, url, options)).response;

export async function call(method, url, options) {
  const text = await (await blob(method, url, options))?.text();
  return text ? parseJson(text) : null;
}

export const get = (url, options) => call("GET", url, options);

/** As `get`, but null if there is no such item. */
export const find = (url) =>
  get(url).catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));

export function formOf(entries) {
  const form = new FormData();
  for (const [name, value] of entries) form.append(name, value);
  return form;
}
