// Reading the server's OpenAPI document, which is loaded before any page is built.

import { get } from "./api.js";

let loaded;

export async function openapi() {
  loaded ??= await get("openapi.json");
  return loaded;
}

export const nameOf = (schema) => schema.$ref?.split("/").at(-1);
export const resolve = (schema) => loaded.components.schemas[nameOf(schema)] ?? schema;

/** The alternatives that a schema allows, apart from null. */
export const variants = (schema) =>
  schema.anyOf?.flatMap(variants) ?? (schema.type === "null" ? [] : [schema]);

export const defaultOf = (schema) => schema["x-default"] ?? schema.default;

export const choices = (schema) => schema.enum ?? ("const" in schema ? [schema.const] : []);

/** The values that a schema lists, in any of its alternatives. */
export const optionsOf = (schema) =>
  variants(schema).flatMap((kind) => (kind.type === "boolean" ? [true, false] : choices(kind)));

/** The fields of the form that a route takes, by name. None if the document has not come. */
export function formFields(route) {
  if (!loaded) return new Map();
  const { schema } = loaded.paths[route].post.requestBody.content["multipart/form-data"];
  const fields = Object.entries(resolve(schema).properties);
  return new Map(fields.filter(([name]) => !name.startsWith("file")));
}

/** Those that say how to read a file. */
export const readingFields = () =>
  [...formFields("/datasets").keys()].filter((name) => name !== "dataset");
