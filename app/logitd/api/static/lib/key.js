// The API key. It lasts as long as the tab, and travels only in the Authorization header.

import { h } from "./dom.js";

const STORED = "logitd-key";
// Each scope includes those before it.
const SCOPES = ["predict", "train", "admin"];
let asking = null;
let held = null;

export const currentKey = () => sessionStorage.getItem(STORED);
export const forgetKey = () => sessionStorage.removeItem(STORED);

/** Called before each page is built, with what the server says of the key. */
export const setScope = (scope) => (held = scope);
export const allowed = (scope) => SCOPES.indexOf(held) >= SCOPES.indexOf(scope);

/** Resolves to whether the key was set. Requests that are refused together share one dialog. */
export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    const input = h("input", {
      type: "password",
      autocomplete: "off",
      "aria-label": "API key",
      required: true,
      pattern: "\\s*[!-~]+\\s*",
      title: "A key has no spaces and no accents.",
    });
    const onclose = () => {
      const saved = dialog.returnValue === "save";
      if (saved) sessionStorage.setItem(STORED, input.value.trim());
      else forgetKey();
      dialog.remove();
      asking = null;
      resolve(saved);
      dispatchEvent(new Event("keychange"));
    };
    const form = h(
      "form.stack",
      { method: "dialog" },
      h("h2", "API key"),
      h("p.muted", reason, " Make one with ", h("code", "logitd keys create"), "."),
      input,
      h("small", "It is kept until this tab closes."),
      h(
        "div.row",
        h("button.primary", { value: "save" }, "Use this key"),
        h("button", { formnovalidate: true }, "Cancel"),
      ),
    );
    const dialog = document.body.appendChild(h("dialog", { onclose }, form));
    dialog.showModal();
  });
  return asking;
}
