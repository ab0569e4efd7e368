// What the whole page needs from the browser: Enter in a text box, sound history, and the modules below.

import { saveInTheme } from "../../viz/web/save.js";
import { offerHeads } from "./choosing.js";
import { outliveButton } from "./focus.js";
import { guidePopovers } from "./popovers.js";
import { present } from "./presenting.js";
import { speak } from "./streamlit-words.js";
import { showTheWay } from "./wayfinding.js";

/** @import { Mount, PageData } from "../../viz/web/types.js" */

const BROWSER_COOKIE = "headscope_browser";

let selectors;
let acted = false;

/** Streamlit sends a text area on Ctrl+Enter. Here Enter sends it, and Shift+Enter breaks the line. */
function sendOnEnter(event) {
  const plain = event.key === "Enter" && !event.shiftKey && !event.ctrlKey && !event.metaKey && !event.isComposing;
  if (!plain || !event.target.matches("[class*=st-key-hs-text] textarea")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  event.target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true, cancelable: true }));
}

/** Streamlit adds to the history for a page's bare address and again for its link. One action should add one entry. */
function recordOnce(...entry) {
  const record = acted && location.search ? History.prototype.pushState : History.prototype.replaceState;
  acted = false;
  record.apply(history, entry);
}

function noteAction(event) {
  acted = event.type !== "popstate";
}

/** On a phone the menu covers the page, and Streamlit leaves it open. */
function closeMenu(event) {
  if (event.target.closest(selectors.sidebar_link)) document.querySelector(selectors.sidebar_closer)?.click();
}

/** The phone's menu is a list whose items are not its children, which a screen reader can't follow. */
function unlistMenu() {
  for (const part of document.querySelectorAll(selectors.sidebar_list)) part.role = "none";
}

/** Streamlit marks the current page only if it is in no group. */
function markGroup(group) {
  for (const button of document.querySelectorAll(selectors.page_group)) button.ariaCurrent = String(button.textContent === group);
}

/** The first token stays until the browser closes, so that the server knows it after a reload. */
function rememberBrowser(token) {
  const known = document.cookie.split("; ").some((cookie) => cookie.startsWith(`${BROWSER_COOKIE}=`));
  if (token && !known) document.cookie = `${BROWSER_COOKIE}=${encodeURIComponent(token)}; SameSite=Strict; path=/`;
}

/** Streamlit stores the theme under the path that was loaded, so a reload on another page would forget it. */
function keepTheme() {
  const loaded = new URL(performance.getEntriesByType("navigation")[0].name);
  const [from, to] = [loaded, location].map(({ pathname }) => `stActiveTheme-${pathname}-v2`);
  const theme = localStorage.getItem(from);
  if (theme) localStorage.setItem(to, theme);
}

/** @param {Mount<PageData>} mount */
export default function (mount) {
  const { data } = mount;
  if (!selectors) rememberBrowser(data.browser); // only once, since reading cookies is slow
  selectors = data.selectors;
  history.pushState = recordOnce;
  for (const type of ["click", "keydown", "change", "popstate"]) window.addEventListener(type, noteAction, true);
  window.addEventListener("keydown", sendOnEnter, true);
  window.addEventListener("pagehide", keepTheme);
  window.addEventListener("click", closeMenu);
  window.addEventListener("click", outliveButton, true);
  window.addEventListener("click", unlistMenu); // a click may unfold more of it
  unlistMenu();
  markGroup(data.group);
  speak(data.language, data.streamlitWords);
  present(data.presenting);
  offerHeads(mount);
  guidePopovers(selectors);
  showTheWay(data);
  saveInTheme(data.saveInTheme);
}
