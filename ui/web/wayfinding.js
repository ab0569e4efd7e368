// Finding one's way on a page: its name in a phone's header, a link past the controls, and the experiment's banner.

import { make } from "../../viz/web/dom.js";
import { whenThere } from "./waiting.js";

/** @import { PageData } from "../../viz/web/types.js" */

/** @type {PageData | undefined} */
let lastPage;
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
  lastPage = page;
}
