// Rectangles on a slab, in millimetres, drawn into an element that shows the rectangle `view`.
// The head is to the left.

import { clamp, drag, el } from "../dom.js";
import { viewer } from "../server.js";

const SIGNS = { confirmed: " ✓", rejected: " ✕" };

export const middle = (area) => ({
  face: area.face,
  along_mm: area.along_mm + area.length_mm / 2,
  across_mm: area.across_mm + area.width_mm / 2,
});

export const worthALook = (slab) => slab.marks.filter((mark) => mark.origin !== "minor");

function share(area, view) {
  return {
    left: (area.along_mm - view.along_mm) / view.length_mm,
    top: (area.across_mm - view.across_mm) / view.width_mm,
    width: area.length_mm / view.length_mm,
    height: area.width_mm / view.width_mm,
  };
}

export function box(area, view, attributes, ...children) {
  const style = Object.entries(share(area, view)).map(([side, part]) => [side, `${100 * part}%`]);
  return el("div", { ...attributes, style: Object.fromEntries(style) }, ...children);
}

/** The uninspected stretches and the faults of the view's face. */
export function findings(slab, view, chosen) {
  const inView = (area) => {
    const { left, top, width, height } = share(area, view);
    return area.face === view.face && left <= 1 && top <= 1 && left + width >= 0 && top + height >= 0;
  };
  const mark = (fault) => {
    const { left, top, width } = share(fault, view);
    const places = [top > 0.8 && "low", left + width > 0.92 && "late", fault.number === chosen && "chosen"];
    const attributes = {
      class: ["mark", fault.decision ?? fault.origin, ...places.filter(Boolean)].join(" "),
      "data-number": fault.number,
    };
    return box(fault, view, attributes, el("b", {}, `${fault.number} ${fault.kind}${SIGNS[fault.decision] ?? ""}`));
  };
  return [
    ...slab.uninspected.filter(inView).map((area) => box(area, view, { class: "uninspected" })),
    ...worthALook(slab).filter(inView).map(mark),
  ];
}

/** Follow a press in `element`: a drag gives `add` an area, and a click gives `look` a point and a fault's number. */
export function press(down, element, view, { add, look }) {
  if (down.button) return;
  const bounds = element.getBoundingClientRect();
  const point = ({ clientX, clientY }) => ({
    face: view.face,
    along_mm: view.along_mm + view.length_mm * clamp((clientX - bounds.left) / bounds.width, 0, 1),
    across_mm: view.across_mm + view.width_mm * clamp((clientY - bounds.top) / bounds.height, 0, 1),
  });
  const start = point(down);
  const spanned = (end) => ({
    face: view.face,
    along_mm: Math.min(start.along_mm, end.along_mm),
    across_mm: Math.min(start.across_mm, end.across_mm),
    length_mm: Math.max(Math.abs(start.along_mm - end.along_mm), 1),
    width_mm: Math.max(Math.abs(start.across_mm - end.across_mm), 1),
  });
  let band;
  const move = (event) => {
    band?.remove();
    if (!viewer) element.append((band = box(spanned(point(event)), view, { class: "band" })));
  };
  drag(down, move, (dragged, up) => {
    band?.remove();
    if (band) add(spanned(point(up)));
    else if (!dragged) look(start, Number(down.target.closest(".mark")?.dataset.number));
  });
}
