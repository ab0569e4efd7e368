// Plotly holds the browser's only thread while it draws. So charts take turns, with a frame between them: those in
// view first, and the rest once the explorer has been left alone.

const QUIET_MS = 800;
const NEAR_PX = 100;

const waiting = new Map(); // from a chart's element to the function that draws it
let lastExplored = -Infinity;
let draining = false;

for (const type of ["pointermove", "keydown"]) {
  const note = (event) => {
    const inside = event.composedPath().some((node) => node.classList?.contains("explorer"));
    if (inside || event.key?.startsWith("Arrow")) lastExplored = performance.now();
  };
  window.addEventListener(type, note, { capture: true, passive: true });
}

function inView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top < window.innerHeight + NEAR_PX && bottom > -NEAR_PX;
}

async function drain() {
  draining = true;
  while (waiting.size) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const elements = [...waiting.keys()];
    const next = elements.find(inView) ?? (performance.now() - lastExplored > QUIET_MS && elements[0]);
    if (!next) continue;
    const draw = waiting.get(next);
    waiting.delete(next);
    if (next.isConnected) await draw().catch(window.reportError);
    next.ariaBusy = waiting.has(next);
  }
  draining = false;
}

export function enqueue(element, draw) {
  element.ariaBusy = true;
  waiting.set(element, draw);
  if (!draining) drain();
}
