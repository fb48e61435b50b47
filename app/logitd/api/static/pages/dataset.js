// A dataset's profile, and the form that trains on it.

import { call, formOf, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, count, counted, path, percent, shown } from "../lib/format.js";
import { choices, formFields } from "../lib/openapi.js";
import { filledIn, moreParameters, parameterField } from "../lib/params.js";
import {
  badge,
  card,
  clip,
  field,
  heading,
  meter,
  prose,
  select,
  slot,
  table,
  warning,
} from "../lib/widgets.js";
import { restoreColumns, restoreParameters } from "./again.js";

const UP_FRONT = ["name", "penalty", "solver"];
const FROM_THE_PROFILE = ["dataset", "target", "features", "exclude", "types"];
const COLUMNS_AT_ONCE = 200;
const SHOWN_LEVELS = 4;

export async function datasetPage({ id, query }) {
  const [dataset, fields, earlier] = await Promise.all([
    get(path`datasets/${id}`),
    formFields("/train"),
    query.has("like") && get(path`models/${query.get("like")}?full=true`),
  ]);
  const types = choices(Object.fromEntries(fields).types.additionalProperties);
  const columns = dataset.columns.map((column) => ({
    ...column,
    used: !column.left_out,
    as: column.type,
  }));
  if (earlier) restoreColumns(columns, earlier);
  const names = columns.map((column) => column.name);
  const [profile, classes, errors] = [h("div.stack"), h("div.shares"), slot()];

  const target = select(
    [["", "Choose a column"], ...names],
    { required: true },
    earlier && (earlier.params.target ?? "y"),
  );
  const showTarget = () => {
    fill(
      classes,
      classShares(
        columns.find((column) => column.name === target.value),
        dataset.rows,
      ),
    );
    showProfile(profile, columns, types, target.value, COLUMNS_AT_ONCE);
  };
  target.addEventListener("change", showTarget);
  showTarget();

  const start = h("button.primary", "Train");
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    await errors.show(async () => {
      const own = [["dataset", id], ["target", target.value], ...selection(columns, target.value)];
      const job = await call("POST", "train", { form: formOf([...own, ...filledIn(form)]) });
      location.hash = path`/jobs/${job.id}`;
    });
    start.disabled = false;
  };
  const side = card(
    "Train a model",
    null,
    field("target", target, "The column to predict."),
    classes,
    fields.filter(([name]) => UP_FRONT.includes(name)).map((entry) => parameterField(entry)),
    errors,
    start,
  );
  const others = fields.filter(([name]) => ![...UP_FRONT, ...FROM_THE_PROFILE].includes(name));
  const more = moreParameters("More parameters", others, names);
  const form = h("form.with-side", { onsubmit }, card("Columns", null, profile), side, more);
  if (earlier) restoreParameters(form, fields, earlier);
  const notices = dataset.warnings.map(warning);
  return [heading(dataset.filename ?? dataset.id, summary(dataset)), ...notices, form];
}

function summary({ rows, columns, size, source }) {
  const delimiter = source.delimiter && `split at ${JSON.stringify(source.delimiter)}`;
  const parts = [counted(rows, "row"), counted(columns.length, "column"), bytes(size)];
  return [...parts, source.format, source.encoding, delimiter, source.sheet]
    .filter(Boolean)
    .join(" · ");
}

/** Only what differs from the server's own choice is sent, so that its warnings still apply. */
function selection(columns, target) {
  const candidates = columns.filter((column) => column.name !== target);
  const used = candidates.filter((column) => column.used);
  const dropped = candidates.filter((column) => !column.used && !column.left_out);
  const [name, listed] = used.some((column) => column.left_out)
    ? ["features", used]
    : ["exclude", dropped];
  const retyped = used.filter((column) => column.as !== column.type);
  return [
    [name, JSON.stringify(listed.map((column) => column.name))],
    [
      "types",
      JSON.stringify(Object.fromEntries(retyped.map((column) => [column.name, column.as]))),
    ],
  ];
}

function showProfile(place, columns, types, target, limit) {
  const use = (column) => {
    if (column.name === target) return badge("target", "accent");
    const onchange = (event) => (column.used = event.target.checked);
    return h("input", {
      type: "checkbox",
      checked: column.used,
      "aria-label": `Use ${column.name}`,
      onchange,
    });
  };
  const type = (column) => {
    const onchange = (event) => (column.as = event.target.value);
    const attributes = {
      "aria-label": `Type of ${column.name}`,
      disabled: column.name === target,
      onchange,
    };
    return select(types, attributes, column.as);
  };
  const layout = [
    ["Use", use],
    ["Column", (column) => h("strong", clip(column.name))],
    ["Type", type],
    ["Missing", (column) => count(column.missing), "number"],
    [
      "Distinct",
      (column) => (column.distinct === null ? "many" : count(column.distinct)),
      "number",
    ],
    ["Values", values],
  ];
  const onclick = () => showProfile(place, columns, types, target, 2 * limit);
  const more =
    columns.length > limit && h("button", { type: "button", onclick }, "Show more columns");
  fill(place, table(layout, columns.slice(0, limit)), more);
}

const shownEnd = (end) => shown(end).replace("T00:00:00Z", "");

function values({ problem, left_out, min, max, levels }) {
  if (problem) return h("p.notice.warn", prose(problem.detail));
  if (left_out) return badge(left_out, "warn");
  if (min !== null) return h("span.muted", clip([min, max].map(shownEnd).join(" to ")));
  return h("span.muted", clip(levels.map(({ level }) => level).join(", ")));
}

function classShares(column, rows) {
  return (column?.levels ?? []).slice(0, SHOWN_LEVELS).map(({ level, count }) => {
    const share = count / (rows - column.missing);
    return [h("bdi", level), meter(share), h("small.number", percent(share))];
  });
}
