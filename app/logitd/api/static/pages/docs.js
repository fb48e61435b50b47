// The API's reference, drawn from its OpenAPI document.

import { fill, h } from "../lib/dom.js";
import { example } from "../lib/examples.js";
import { shown, words } from "../lib/format.js";
import { choices, defaultOf, nameOf, openapi, resolve, variants } from "../lib/openapi.js";
import { badge, failure, heading, listTable, snippet } from "../lib/widgets.js";

// Here a field keeps the API's name.
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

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
    ["Name", name, "title"],
    ["Type", (field) => typeOf(field.schema)],
    ["Meaning", meaning],
  ];
  return fields.length > 0 && listTable(columns, fields);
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
    snippet(example(api, method, route)),
    fieldTable(parameters),
    body && [
      h("h3", "Request"),
      h("div", contents(requestBody.content)),
      properties(resolve(body)),
    ],
    h("h3", "Answers"),
    listTable(answers, Object.entries(responses)),
  );
  return h("details.card.route", h("summary", title), content);
}

function schemaCard([name, schema]) {
  const title = h("summary", h("b", name), h("span.muted", prose(schema.description ?? "")));
  return h("details.card.route", { id: name }, title, properties(schema) || typeOf(schema));
}

/** Each example uses what those before it made, and an alias must go before its model can. */
function rank({ method, route }) {
  if (method === "delete") return route.includes("/aliases") ? 3 : 4;
  // The Open Inference Protocol repeats what other routes do.
  return route === "/train" ? 0 : route.startsWith("/v2") ? 2 : 1;
}

function reference(api) {
  const operations = Object.entries(api.paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, route, operation })),
  );
  operations.sort((a, b) => rank(a) - rank(b));
  const groups = Map.groupBy(operations, ({ method, operation }) =>
    method === "delete" ? "deleting" : operation.tags[0],
  );
  const section = (title, cards) => h("section.stack.routes", h("h2", words(title)), cards);
  const source = h("a.button", { href: "openapi.json" }, "openapi.json");
  return [
    heading(
      ["API reference", badge(api.info.version)],
      prose(api.info.description ?? api.info.summary ?? ""),
      source,
    ),
    h(
      "p",
      "On a new server, the examples run in the order of this page. The first trains a model.",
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
