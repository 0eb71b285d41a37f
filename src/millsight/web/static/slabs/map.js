// Both faces of a slab, from head to tail.

import { $, $$, el, redraw } from "../dom.js";
import { capital } from "../words.js";
import { box, findings, press } from "./areas.js";

/** `zoomed` is the area that the pixels show, if any. */
export function showMap(slab, chosen, zoomed, actions) {
  const areas = [...slab.seen, ...slab.uninspected];
  if (!areas.length) {
    $("#ruler").replaceChildren();
    return redraw($("#faces"), [], () => [el("span"), el("p", { class: "empty" }, "No camera saw this slab.")]);
  }
  const [along_mm, length_mm] = extent(areas, "along_mm", "length_mm");
  const [across_mm, width_mm] = extent(areas, "across_mm", "width_mm");
  const faces = ["top", "bottom"].filter((face) => slab.line.cameras.some((camera) => camera.face === face));
  redraw($("#faces"), faces, () => faces.flatMap((face) => [el("span", {}, el("small", {}, "left edge"), capital(face), el("small", {}, "right edge")), el("div", { class: "face" })]));
  $$(".face").forEach((element, index) => {
    const view = { face: faces[index], along_mm, across_mm, length_mm, width_mm };
    element.onpointerdown = (down) => press(down, element, view, actions);
    element.replaceChildren(
      ...slab.seen.filter(({ face }) => face === view.face).map((area) => box(area, view, { class: "steel" })),
      zoomed?.face === view.face ? box(within(zoomed, view), view, { class: "window" }) : "",
      ...findings(slab, view, chosen),
    );
  });
  showRuler(along_mm, length_mm);
}

function extent(areas, start, size) {
  const first = Math.min(...areas.map((area) => area[start]));
  return [first, Math.max(...areas.map((area) => area[start] + area[size])) - first];
}

function within(area, view) {
  const cut = (start, size) => {
    const first = Math.max(area[start], view[start]);
    const last = Math.min(area[start] + area[size], view[start] + view[size]);
    return { [start]: first, [size]: Math.max(last - first, 0) };
  };
  return { ...cut("along_mm", "length_mm"), ...cut("across_mm", "width_mm") };
}

function showRuler(firstMm, lengthMm) {
  const stepMm = [100, 250, 500].find((step) => lengthMm / step <= 12) ?? 1000 * Math.ceil(lengthMm / 14000);
  const ticks = [];
  for (let mm = 0; mm <= firstMm + lengthMm + 1; mm += stepMm) {
    ticks.push(el("span", { style: { left: `${(100 * (mm - firstMm)) / lengthMm}%` } }, mm ? `${mm / 1000} m` : "Head"));
  }
  $("#ruler").replaceChildren(...ticks);
}
