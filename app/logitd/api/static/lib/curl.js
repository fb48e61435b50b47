// A request as a curl command that is safe to paste into a POSIX shell.

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// JSON.stringify escapes the other control characters. These could still hide or reorder text.
const UNPRINTABLE = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

export function curl(method, url, { json, withKey, headers = [] } = {}) {
  const verb = method === (json ? "POST" : "GET") ? "" : `-X ${method} `;
  const lines = [`curl ${verb}${quote(new URL(url, document.baseURI).href)}`];
  if (withKey) lines.push('-H "Authorization: Bearer $LOGITD_API_KEY"');
  lines.push(...headers.map((header) => `-H ${quote(header)}`));
  if (json) {
    const body = JSON.stringify(json).replace(UNPRINTABLE, escaped);
    lines.push("-H 'Content-Type: application/json'", `-d ${quote(body)}`);
  }
  return lines.join(" \\\n  ");
}
