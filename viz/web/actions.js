// The toolbar's buttons for the chosen head. Only the app offers any.

import { make } from "./dom.js";
import { actionsFor, requestHead } from "./heads.js";

/** @import { Focus } from "./types.js" */

export class HeadActions {
  constructor() {
    this.element = make("span", { class: "actions", role: "group" });
  }

  /** `id` is null if no one head is shown. @param {Focus} focus */
  draw({ actions = [], switchOn }, { id: head, name }, isOff) {
    const offered = head ? actionsFor(actions, switchOn, isOff) : [];
    // The buttons are reused, so that one keeps the focus when it has switched the head off.
    while (this.element.children.length > offered.length) this.element.lastChild.remove();
    offered.forEach(([action, label], at) => {
      const button = this.element.querySelectorAll("button")[at] ?? this.element.appendChild(make("button"));
      if (button.textContent !== label) button.textContent = label;
      button.onclick = () => requestHead(button, { head, action });
    });
    this.element.ariaLabel = head && name;
  }
}
