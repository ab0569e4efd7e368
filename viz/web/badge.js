// The sign on a head that is switched off: a cross on a disc, which shows on any colour.

import { shape } from "./save.js";

const BADGE_INK = "#111";
const BADGE_PAPER = "#fff";

function badgePaths({ x, y, radius }) {
  const arm = 0.42 * radius;
  const half = `a${radius} ${radius} 0 0 0`;
  return [
    { d: `M${x - radius} ${y}${half} ${2 * radius} 0${half} ${-2 * radius} 0`, width: 1 },
    { d: `M${x - arm} ${y - arm}L${x + arm} ${y + arm}M${x + arm} ${y - arm}L${x - arm} ${y + arm}`, width: radius / 4 },
  ];
}

export function offBadge(place) {
  const paths = badgePaths(place).map(({ d, width }) => shape("path", { d, "stroke-width": width }));
  return shape("g", { class: "off", fill: BADGE_PAPER, stroke: BADGE_INK }, ...paths);
}

export function drawOffBadge(context, place) {
  for (const { d, width } of badgePaths(place)) {
    const path = new Path2D(d);
    Object.assign(context, { fillStyle: BADGE_PAPER, strokeStyle: BADGE_INK, lineWidth: width });
    context.fill(path);
    context.stroke(path);
  }
}
