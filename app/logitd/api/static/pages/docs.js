// The API's reference, drawn from its OpenAPI document.

import { curl } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { shown, words } from "../lib/format.js";
import { choices, defaultOf, nameOf, openapi, resolve, variants } from "../lib/openapi.js";
import { badge, failure, heading, prose, snippet, table } from "../lib/widgets.js";

const joined = (parts, between) =>
  parts.flatMap((part, index) => (index ? [between, part] : [part]));

function typeOf(schema) {
  const one = (kind) => {
    if (kind.$ref) return h("a", { href: `#${nameOf(kind)}` }, nameOf(kind));
    if (choices(kind).length)
      return joined(
        choices(kind).map((choice) => h("code", shown(choice))),
        " ",
      );
    if (kind.items) return ["list of ", typeOf(kind.items)];
    if (kind.additionalProperties instanceof Object)
      return ["map to ", typeOf(kind.additionalProperties)];
    return kind.format === "binary" ? "file" : (kind.type ?? "any");
  };
  return joined(variants(schema).map(one), " or ");
}

/** Fields are {name, schema, description, required, in}. */
function fieldTable(fields) {
  const meaning = ({ description, schema }) => [
    prose(description ?? schema.description ?? ""),
    (defaultOf(schema) ?? null) !== null && [" Default: ", h("code", shown(defaultOf(schema)))],
  ];
  const name = (field) => [
    h("code", field.name),
    h("small", " ", [field.in, field.required && "required"].filter(Boolean).join(", ")),
  ];
  const columns = [
    ["Name", name, "nowrap"],
    ["Type", (field) => typeOf(field.schema)],
    ["Meaning", meaning],
  ];
  return fields.length > 0 && table(columns, fields);
}

function properties({ properties = {}, required = [] }) {
  return fieldTable(
    Object.entries(properties).map(([name, schema]) => ({
      name,
      schema,
      required: required.includes(name),
    })),
  );
}

const contents = (content = {}) =>
  Object.entries(content).map(([media, { schema = {} }]) =>
    h("div", h("code", media), " ", typeOf(schema)),
  );

function example(method, route, { parameters = [], requestBody, security = [] }) {
  const json = requestBody?.content["application/json"]?.example;
  if (requestBody && !json) return null;
  const valueOf = (parameter) =>
    parameter.example ?? parameter.schema.examples?.[0] ?? parameter.name.toUpperCase();
  const url = route
    .slice(1)
    .replace(/{(\w+)}/g, (_, name) => valueOf(parameters.find((p) => p.name === name)));
  const query = parameters
    .filter((p) => p.in === "query" && (p.required || p.schema.type === "object"))
    .flatMap((p) => (p.required ? [[p.name, valueOf(p)]] : Object.entries(valueOf(p))));
  const full = query.length ? `${url}?${new URLSearchParams(query)}` : url;
  return snippet(curl(method, full, { json, withKey: security.length > 0 }));
}

function operationCard(api, { method, route, operation }) {
  const {
    summary,
    description,
    parameters = [],
    requestBody,
    responses,
    security = [],
  } = operation;
  const scope = security[0]?.key[0];
  const body = requestBody && Object.values(requestBody.content)[0].schema;
  const answers = [
    ["Status", ([status]) => status],
    ["Meaning", ([, response]) => response.description],
    ["Body", ([, response]) => contents(response.content)],
  ];
  const title = [badge(method.toUpperCase(), method), h("b", route), h("span.muted", summary)];
  const content = h(
    "div.stack",
    description && h("p", prose(description)),
    h(
      "small",
      scope
        ? ["Where keys are in use, it needs the scope ", h("code", scope), "."]
        : "Needs no key.",
    ),
    example(method.toUpperCase(), route, operation),
    fieldTable(parameters),
    body && [
      h("h3", "Request"),
      h("div", contents(requestBody.content)),
      properties(resolve(api, body)),
    ],
    h("h3", "Answers"),
    table(answers, Object.entries(responses)),
  );
  return h("details.card.route", h("summary", title), content);
}

function schemaCard([name, schema]) {
  const title = h("summary", h("b", name), h("span.muted", prose(schema.description ?? "")));
  return h("details.card.route", { id: name }, title, properties(schema) || typeOf(schema));
}

function reference(api) {
  const operations = Object.entries(api.paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, route, operation })),
  );
  // The Open Inference Protocol repeats what other routes do, so it goes last.
  operations.sort((a, b) => a.route.startsWith("/v2") - b.route.startsWith("/v2"));
  const groups = Map.groupBy(operations, ({ operation }) => operation.tags?.[0] ?? "other");
  const section = (title, cards) => h("section.stack.routes", h("h2", words(title)), cards);
  const source = h("a.button", { href: "openapi.json" }, "openapi.json");
  return [
    heading(
      ["API reference", badge(api.info.version)],
      prose(api.info.description ?? api.info.summary ?? ""),
      source,
    ),
    [...groups].map(([tag, members]) =>
      section(
        tag,
        members.map((member) => operationCard(api, member)),
      ),
    ),
    section("schemas", Object.entries(api.components.schemas).map(schemaCard)),
  ];
}

function openLinkedSchema() {
  const linked = document.getElementById(location.hash.slice(1));
  linked?.setAttribute("open", "");
  linked?.scrollIntoView();
}

document.title = "logitd API";
document.querySelector('nav [href="docs"]').ariaCurrent = "page";
fill(document.querySelector("main"), await openapi().then(reference).catch(failure));
addEventListener("hashchange", openLinkedSchema);
openLinkedSchema();
