// Reading the server's OpenAPI document.

import { get } from "./api.js";

let loaded;

export async function openapi() {
  loaded ??= await get("openapi.json");
  return loaded;
}

export const nameOf = (schema) => schema.$ref?.split("/").at(-1);
export const resolve = (api, schema) => api.components.schemas[nameOf(schema)] ?? schema;

/** The alternatives that a schema allows, apart from null. */
export const variants = (schema) =>
  schema.anyOf?.flatMap(variants) ?? (schema.type === "null" ? [] : [schema]);

export const defaultOf = (schema) => schema["x-default"] ?? schema.default;

export const choices = (schema) => schema.enum ?? ("const" in schema ? [schema.const] : []);

/** The [name, schema] pairs of the form that a route takes. */
export async function formFields(route) {
  const api = await openapi();
  const { schema } = api.paths[route].post.requestBody.content["multipart/form-data"];
  return Object.entries(resolve(api, schema).properties).filter(
    ([name]) => !name.startsWith("file"),
  );
}
