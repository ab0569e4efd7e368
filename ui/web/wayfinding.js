// Finding one's way on a page: its name in a phone's header, a link past the controls, and the experiment's banner.

import { make } from "../../viz/web/dom.js";
import { whenThere } from "./waiting.js";

/** @import { PageData } from "../../viz/web/types.js" */

/** @type {PageData | undefined} */
let lastPage;
let byKeyboard = false;
const pageTitle = make("h1", { class: "hs-page-title" });
const skipLink = make("a", { class: "hs-skip", href: "#", click: skipToAnswer });

function skipToAnswer(event) {
  event.preventDefault();
  /** @type {HTMLElement} */
  const answer = document.querySelector("[class*=st-key-hs-panels]") ?? document.querySelector(lastPage.selectors.main);
  answer.tabIndex = -1;
  answer.addEventListener("blur", () => answer.removeAttribute("tabindex"), { once: true }); // or clicks would focus it
  answer.focus();
}

function noteDevice({ type }) {
  byKeyboard = type === "keydown";
}

/** On a new page the keyboard starts one press from the answer, unless it has found a place of its own. */
function startAtTop({ selectors }) {
  if (byKeyboard && document.activeElement.matches(`body, ${selectors.page_group}`)) skipLink.focus();
}

async function revealBanner() {
  const banner = await whenThere(() => document.querySelector(".st-key-hs-banner"));
  banner?.scrollIntoView({ block: "nearest" });
}

/** @param {PageData} page */
export function showTheWay(page) {
  if (skipLink.textContent !== page.skip) skipLink.textContent = page.skip;
  if (!skipLink.isConnected) document.body.prepend(skipLink);
  if (pageTitle.textContent !== page.title) pageTitle.textContent = page.title;
  if (!pageTitle.isConnected) document.querySelector(page.selectors.header)?.append(pageTitle);
  if (page.title === lastPage?.title && page.experiment && page.experiment !== lastPage.experiment) revealBanner();
  if (lastPage && page.title !== lastPage.title) startAtTop(page);
  for (const type of ["keydown", "pointerdown"]) window.addEventListener(type, noteDevice, true);
  lastPage = page;
}
