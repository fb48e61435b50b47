// JSON that keeps every digit. A number holds integers only up to 2^53, and a seed may be more.

// A reviver is slow on a large model, so it is kept for texts that may need it.
const LONG_INTEGER = /(?<![\d.])\d{16}/;

const unrounded = (key, value, { source } = {}) =>
  /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;

/** An integer that would be rounded stays text, which the server reads as the same number. */
export const parseJson = (text) => JSON.parse(text, LONG_INTEGER.test(text) ? unrounded : null);
