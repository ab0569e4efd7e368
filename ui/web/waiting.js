// Waiting for something that Streamlit has yet to draw.

const LONGEST_WAIT_MS = 10000;

/** What `find` gives, as soon as it gives anything; or nothing, in the end. */
export async function whenThere(find) {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  while (performance.now() < deadline) {
    await new Promise(requestAnimationFrame);
    const found = find();
    if (found) return found;
  }
}
