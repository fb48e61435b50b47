// Rows to ask a model about.

/** A value for everything that a prediction needs. */
export function typicalRow({ features, params }) {
  const row = features.map(({ name, typical }) => [name, typical]);
  return Object.fromEntries(params.offset ? [...row, [params.offset, 0]] : row);
}
