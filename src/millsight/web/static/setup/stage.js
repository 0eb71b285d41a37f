// The picture, with the draft's regions and marks drawn on it and dragged. Its units are the picture's pixels.

import { $, clamp, drag, remPx, svg } from "../dom.js";
import { REGIONS } from "./draft.js";

const corners = ({ x, y, width, height }) => [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];

function spanned([x1, y1], [x2, y2]) {
  const [x, right] = [x1, x2].map(Math.round).sort((a, b) => a - b);
  const [y, bottom] = [y1, y2].map(Math.round).sort((a, b) => a - b);
  return { x, y, width: right - x, height: bottom - y };
}

export class Stage {
  /** What a press on the bare picture makes: a region's key, "roll" or "points". */
  tool = null;
  #element = $("#stage svg");
  #image = svg("image");
  #found = svg("g");
  #shapes = svg("g");
  #grips = svg("g", { class: "grips" });
  #size = null;
  #draft;
  #changed;
  #finished;

  /** `changed` is called through a drag, and `finished` when the tool has made something. */
  constructor(draft, changed, finished) {
    [this.#draft, this.#changed, this.#finished] = [draft, changed, finished];
    this.#element.append(this.#image, this.#shapes, this.#found, this.#grips);
    this.#element.onpointerdown = (down) => this.#size && !down.button && this.#press(down);
    new ResizeObserver(() => this.draw()).observe($("#stage"));
  }

  /** `lines` are the edge and the setpoint that were found in this picture. */
  showPicture({ src, naturalWidth: width, naturalHeight: height }, lines) {
    this.#size = { width, height };
    this.#element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    for (const [name, value] of Object.entries({ href: src, width, height })) this.#image.setAttribute(name, value);
    this.#found.replaceChildren(
      ...Object.entries(lines).map(([name, ends]) => svg("polyline", { class: name, points: ends.flat().map((px) => px + 0.5) })),
    );
    this.draw();
  }

  draw() {
    if (!this.#size) return;
    const draft = this.#draft;
    const remInPx = remPx() / this.#element.getScreenCTM().a;
    const [shapes, grips] = [[], []];
    const gripping = (move) => ({ class: "grip", pointerdown: (down) => this.#grip(down, move) });
    const knob = ([cx, cy], move) => grips.push(svg("circle", { cx, cy, r: 0.35 * remInPx, ...gripping(move) }));
    const label = ([x, y], text, attributes) =>
      svg("text", { x: x + 0.6 * remInPx, y: y + 1.3 * remInPx, "font-size": remInPx, ...attributes }, text);

    for (const [key, title] of Object.entries(REGIONS)) {
      const box = draft.region(key);
      if (!box) continue;
      shapes.push(svg("rect", box));
      corners(box).forEach((corner, n) => knob(corner, (to) => draft.setRegion(key, spanned(corners(box)[(n + 2) % 4], to))));
      grips.push(label([box.x, box.y], title, gripping((to, from) => draft.setRegion(key, this.#moved(box, from, to)))));
    }
    const marks = { roll: draft.roll, points: draft.points }[draft.scale] ?? [];
    // Pixel centres are whole numbers in the settings, and halves here.
    const places = marks.map((point) => point.map((px) => px + 0.5));
    shapes.push(svg("polygon", { class: "scale", points: places.flat().join() }));
    places.forEach((place, n) => {
      knob(place, (to) => (marks[n] = this.#mark(to)));
      if (draft.scale === "points" || n) shapes.push(label(place, draft.scale === "points" ? n + 1 : "Roll", { class: "scale" }));
    });
    this.#shapes.replaceChildren(...shapes);
    this.#grips.replaceChildren(...grips);
  }

  #point({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#element.getScreenCTM().inverse());
    return [clamp(x, 0, this.#size.width), clamp(y, 0, this.#size.height)];
  }

  #mark(point) {
    return point.map((px) => Math.round(10 * (px - 0.5)) / 10);
  }

  #moved(box, from, to) {
    const x = clamp(Math.round(box.x + to[0] - from[0]), 0, this.#size.width - box.width);
    const y = clamp(Math.round(box.y + to[1] - from[1]), 0, this.#size.height - box.height);
    return { ...box, x, y };
  }

  #follow(down, move, end = () => {}) {
    const from = this.#point(down);
    const moved = (event) => {
      move(this.#point(event), from);
      this.#changed();
    };
    drag(down, moved, end);
  }

  #grip(down, move) {
    down.stopPropagation();
    this.#follow(down, move);
  }

  #press(down) {
    const [draft, tool] = [this.#draft, this.tool];
    const end = (dragged) => dragged && this.#finished();
    if (tool in REGIONS) this.#follow(down, (to, from) => draft.setRegion(tool, spanned(from, to)), end);
    if (tool === "roll") this.#follow(down, (to, from) => (draft.roll = [this.#mark(from), this.#mark(to)]), end);
    if (tool === "points" && draft.points.length < 4) {
      draft.points.push(this.#mark(this.#point(down)));
      this.#changed();
    }
  }
}
