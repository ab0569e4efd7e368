// The explorer without a server: in a notebook's output, or in a saved page.

import { unpack } from "./data.js";
import { make } from "./dom.js";
import { Explorer } from "./explorer.js";

/** @import { Bulk, Focus, Tab } from "./types.js" */

function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

export function showStandalone(hostId, style, tabs) {
  // A notebook can show one output twice, so the id may not be unique.
  const host = [...document.querySelectorAll(`[id="${hostId}"]`)].find((each) => !each.shadowRoot);
  if (host) mountExplorer(host, style, tabs);
}

/** @param {(Tab & { data?: [Bulk, Focus] })[]} tabs */
export function mountExplorer(host, style, tabs) {
  host.dataset.lmSuppressShortcuts = true; // JupyterLab leaves our arrow keys alone
  const root = host.attachShadow({ mode: "open" });
  const bar = make("div", { class: "toolbar tabs" });
  const about = make("p", { class: "about" });
  root.append(make("style", {}, style), about, bar);
  const explorer = new Explorer(root);
  const buttons = tabs.map((tab) => make("button", { click: () => open(tab) }, tab.title));

  /** @param {(typeof tabs)[number]} tab */
  function open(tab) {
    tab.data ??= [unpack(fromBase64(tab.bulk)), unpack(fromBase64(tab.focus))];
    buttons.forEach((button, at) => (button.ariaPressed = String(tabs[at] === tab)));
    about.replaceChildren(...tab.data[1].about.map((line) => make("span", {}, line)));
    explorer.show(...tab.data);
  }

  bar.append(...(tabs.length > 1 ? buttons : []));
  open(tabs[0]);
}
