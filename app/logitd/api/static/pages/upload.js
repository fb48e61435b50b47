// The first page: drop a file.

import { call, formOf, get } from "../lib/api.js";
import { fill, h, svg } from "../lib/dom.js";
import { path } from "../lib/format.js";
import { formFields } from "../lib/openapi.js";
import { filledIn, moreParameters } from "../lib/params.js";
import { card, failure, meter, slot } from "../lib/widgets.js";
import { modelTable } from "./lists.js";

const ARROW = "M12 15V4m-4 4 4-4 4 4M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4";

export async function uploadPage({ signal }) {
  // Listing first also asks for the key, if one is needed, before a large file is sent.
  const [recent, fields] = await Promise.all([get("models?limit=5"), formFields("/datasets")]);
  const options = moreParameters("How to read the file", fields);
  const form = h("form", { onsubmit: (event) => event.preventDefault() }, options);
  const outcome = slot();

  async function upload(file) {
    const onProgress = (share) => {
      const doing = share < 1 ? "Uploading" : "Reading";
      outcome.show(() => h("div.card.stack", h("p", `${doing} ${file.name}`), meter(share)));
    };
    onProgress(0);
    try {
      const body = formOf([...filledIn(form), ["file", file]]);
      const dataset = await call("POST", "datasets", { form: body, onProgress, signal });
      location.hash = path`/datasets/${dataset.id}`;
    } catch (error) {
      options.open ||= ["ambiguous_file", "unreadable_file"].includes(error.code);
      const again = h("button", { onclick: () => upload(file) }, "Try again");
      outcome.show(() => [failure(error), h("div", again)]);
    }
  }

  return [
    h(
      "div.hero.stack",
      h("h1", "From a table to a model you can call"),
      h("p.muted", "Drop a file and pick the column to predict. Nothing needs cleaning or tuning."),
      dropZone(upload),
      outcome,
      form,
    ),
    recent.items.length > 0 &&
      card("Latest models", h("a", { href: "#/models" }, "All models"), modelTable(recent.items)),
  ];
}

function dropZone(upload) {
  const take = ([file]) => file && upload(file);
  const onchange = ({ target }) => {
    take(target.files);
    target.value = "";
  };
  const hover = (event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  const zone = h("label.drop", { ondragover: hover, ondragleave: hover, ondrop: hover });
  return fill(
    zone,
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ARROW })),
    h("strong", "Drop a file here, or choose one"),
    h("span.muted", "CSV, Excel, ods, Parquet, JSON, SPSS, Stata, SAS or ARFF"),
    h("input", { type: "file", onchange }),
  );
}
