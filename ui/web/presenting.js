// Presentation mode. Its keys are taken before any control sees them, so they work wherever the focus is.

const MOVES = { PageDown: "next", PageUp: "back", ArrowRight: "next", ArrowLeft: "back", ArrowDown: "next", ArrowUp: "back" };
const TYPING = "textarea, input:is([type=text], [type=number]):not([role=combobox])";

function wanted({ key, target }) {
  const open = document.querySelector("[role=listbox], [role=dialog], .hs-head-menu");
  const typing = target.matches(TYPING);
  if (key === "Escape") return open || typing ? null : "leave";
  if (key.startsWith("Arrow") && typing) return null;
  if (["ArrowUp", "ArrowDown"].includes(key) && open) return null;
  return MOVES[key];
}

function press(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing) return;
  const button = wanted(event);
  if (!button) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  event.target.blur();
  /** @type {HTMLElement} */ (document.querySelector(`.st-key-hs-${button} button`))?.click();
}

/** Once a text is sent, or given up, the arrows move slides again. */
function release(event) {
  const done = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey && !event.isComposing);
  if (done && event.target.matches(TYPING)) setTimeout(() => event.target.blur());
}

export function present(on) {
  document.documentElement.classList.toggle("hs-presenting", on);
  for (const listener of [release, press]) {
    if (on) window.addEventListener("keydown", listener, true);
    else window.removeEventListener("keydown", listener, true);
  }
}
