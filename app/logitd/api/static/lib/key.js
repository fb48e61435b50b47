// The API key. It lasts as long as the tab, and travels only in the Authorization header.

import { h } from "./dom.js";

const STORED = "logitd-key";
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED);

/** Resolves to whether the key was set. Requests that are refused together share one dialog. */
export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    const input = h("input", {
      type: "password",
      autocomplete: "off",
      "aria-label": "API key",
      pattern: "\\s*[!-~]*\\s*",
    });
    const onclose = () => {
      const saved = dialog.returnValue === "save";
      if (saved) sessionStorage.setItem(STORED, input.value.trim());
      dialog.remove();
      asking = null;
      resolve(saved);
    };
    const form = h(
      "form.stack",
      { method: "dialog" },
      h("h2", "API key"),
      h("p.muted", reason, " Make one with ", h("code", "logitd keys create"), "."),
      input,
      h("div.row", h("button.primary", { value: "save" }, "Use this key"), h("button", "Cancel")),
    );
    const dialog = document.body.appendChild(h("dialog", { onclose }, form));
    dialog.showModal();
  });
  return asking;
}
