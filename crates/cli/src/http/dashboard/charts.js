// Line charts of a history.

import { WINDOW } from "./history.js";

function path(className, series, steps) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", "path");
  element.setAttribute("class", className);
  element.setAttribute("d", steps);
  element.dataset.series = series;
  return element;
}

/** Draws the named series of `samples` from zero to their peak, or to `least`, and returns the peak. */
export function draw(svg, samples, names, least = 1) {
  const now = samples.at(-1).time;
  const peak = Math.max(0, ...samples.flatMap((sample) => names.map((name) => sample[name] ?? 0)));
  const x = (sample) => 100 - (100 * (now - sample.time)) / WINDOW;
  const shapes = (name) => {
    const known = samples.filter((sample) => name in sample);
    if (known.length < 2) return [];
    const line = `M${known.map((sample) => `${x(sample)} ${100 - (100 * sample[name]) / Math.max(peak, least)}`).join("L")}`;
    return [path("area", name, `${line}V100H${x(known[0])}Z`), path("line", name, line)];
  };
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.replaceChildren(...names.toReversed().flatMap(shapes));
  return peak;
}
