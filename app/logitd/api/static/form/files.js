// Files from the user's disk. Each is held as a source: a function that resolves to it as it is now.

import { Problem } from "../lib/api.js";
import { h, svg } from "../lib/dom.js";

const ARROW = "M12 15V4m-4 4 4-4 4 4M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4";

/** Gives `take` the sources. A drop anywhere counts: the browser would leave to show the file. */
export function dropZone(take, signal) {
  const onchange = ({ target }) => {
    take([...target.files].map((file) => async () => file));
    target.value = "";
  };
  const zone = h(
    "label.drop",
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ARROW })),
    h("strong", "Drop a file here, or choose one"),
    h("span.muted", "CSV, Excel, ods, Parquet, JSON, SPSS, Stata, SAS or ARFF"),
    h("small", "Several files with the same columns make one table."),
    h("input", { type: "file", multiple: true, onchange }),
  );
  const hover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type !== "drop") return;
    take([...event.dataTransfer.items].filter(({ kind }) => kind === "file").map(sourceOf));
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, hover, { signal });
  return zone;
}

/** Unlike its file, a dropped item's entry can be read again after the file has been corrected. */
function sourceOf(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  const fresh = () => new Promise((resolve) => entry.file(resolve, () => resolve(file)));
  return entry?.isFile ? fresh : async () => file;
}

/** A browser will not read a file that has been saved since it was chosen, nor a folder. */
export async function readable(source) {
  try {
    const file = await source();
    await file.slice(0, 1).arrayBuffer();
    return file;
  } catch {
    const detail = "It has been changed or moved since you chose it, or it is a folder.";
    throw new Problem({ title: "The browser cannot read the file", code: "changed_file", detail });
  }
}
