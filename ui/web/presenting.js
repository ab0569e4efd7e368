// Presentation mode lasts while this component is on the page.

export default function () {
  document.documentElement.classList.add("hs-presenting");
  return () => document.documentElement.classList.remove("hs-presenting");
}
