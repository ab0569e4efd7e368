// Choosing a head, from wherever it is named on the page.

import { filled } from "../../viz/web/dom.js";
import { HEAD_EVENT } from "../../viz/web/heads.js";
import { HeadMenu } from "./head-menu.js";

/** @import { Mount, PageData } from "../../viz/web/types.js" */

/** @type {Mount<PageData>} */
let choosingMount;
const headMenu = new HeadMenu(reportHead);

function reportHead(head, action) {
  choosingMount.setTriggerValue("head", { head, action });
}

function chooseHead(head, name, point, source) {
  const { data, parentElement } = choosingMount;
  const place = source.closest(data.selectors.element);
  // The rerun may write a link anew.
  const current = () => (source.isConnected ? source : place?.querySelector(`.hs-head[data-head="${CSS.escape(head)}"]`));
  const menu = { ...data.heads, title: filled(data.heads.title, { head: name }) };
  headMenu.open(menu, head, point, () => current()?.focus({ preventScroll: true }), parentElement);
  reportHead(head, "choose");
}

function followHeadLink({ target, detail, clientX, clientY }) {
  const link = target.closest?.("button.hs-head");
  if (!link) return;
  const { left, bottom } = link.getBoundingClientRect();
  const byKeyboard = detail === 0;
  chooseHead(link.dataset.head, link.textContent, byKeyboard ? { x: left, y: bottom } : { x: clientX, y: clientY }, link);
}

function answerHeadRequest(event) {
  const { head, name, action, point } = event.detail;
  if (action) reportHead(head, action);
  else chooseHead(head, name, point, event.target);
}

/** @param {Mount<PageData>} mount */
export function offerHeads(mount) {
  if (mount.data.title !== choosingMount?.data.title) headMenu.close();
  choosingMount = mount;
  window.addEventListener("click", followHeadLink);
  window.addEventListener(HEAD_EVENT, answerHeadRequest);
}
