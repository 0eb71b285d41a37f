// The pixels of one place on a slab. The boxes move only when the picture under them has arrived.

import { $, clamp, say } from "../dom.js";
import { oneAtATime, path } from "../server.js";
import { capital, fixed } from "../words.js";
import { findings, middle, press } from "./areas.js";

const LENGTHS_MM = [40, 2000];
const USUAL_MM = 400;

export class Zoom {
  /** The area on show, or null. */
  view = null;
  #element = $("#zoom");
  #wanted = null;
  #lengthMm = USUAL_MM;
  #moved;

  /** `moved` is called when another area is on show. */
  constructor(actions, moved) {
    this.#moved = moved;
    const layer = $(".layer", this.#element);
    layer.onpointerdown = (down) => this.view && press(down, layer, this.view, actions);
    this.#element.onwheel = (event) => {
      event.preventDefault();
      this.scale(event.deltaY > 0 ? 1.25 : 0.8);
    };
    new ResizeObserver(() => this.#load()).observe(this.#element);
  }

  clear() {
    this.view = this.#wanted = null;
    $("img", this.#element).hidden = true;
    say($("#place"), "Click the map to see the pixels.");
  }

  showPoint(slab, point, fault = null) {
    this.#wanted = { slab, point, fault };
    this.#load();
  }

  showFault(slab, fault) {
    this.#lengthMm = clamp(Math.max(1.5 * fault.length_mm, 1.5 * fault.width_mm * this.#aspect, USUAL_MM), ...LENGTHS_MM);
    this.showPoint(slab, middle(fault), fault);
  }

  scale(factor) {
    this.#lengthMm = clamp(this.#lengthMm * factor, ...LENGTHS_MM);
    this.#load();
  }

  showFindings(slab, chosen) {
    $(".layer", this.#element).replaceChildren(...(this.view ? findings(slab, this.view, chosen) : []));
  }

  get #aspect() {
    return this.#element.clientWidth / this.#element.clientHeight || 2;
  }

  #load = oneAtATime(async () => {
    const wanted = this.#wanted;
    if (!wanted) return;
    const { slab, point, fault } = wanted;
    const [length_mm, width_mm] = [this.#lengthMm, this.#lengthMm / this.#aspect].map((mm) => mm * Math.min(this.#aspect, 1));
    const view = { ...point, along_mm: point.along_mm - length_mm / 2, across_mm: point.across_mm - width_mm / 2, length_mm, width_mm };
    const pixels = await this.#fetched(`${path`/slabs/${slab.id}/picture`}?${new URLSearchParams(view)}`);
    const image = pixels ?? (fault && (await this.#fetched(path`/slabs/${slab.id}/faults/${fault.number}/crop`)));
    if (this.#wanted?.slab.id !== slab.id) return;
    this.view = pixels && view;
    this.#element.className = pixels ? "" : "crop";
    if (image) $("img", this.#element).replaceWith(image);
    else $("img", this.#element).hidden = true;
    const place = `${capital(point.face)} face, ${fixed(point.along_mm)} mm from the head: ${fixed(length_mm)} × ${fixed(width_mm)} mm`;
    const gone = `This slab's frames are not available. ${image ? "This is the fault as its camera saw it." : ""}`;
    say($("#place"), pixels ? place : gone);
    this.#moved();
  });

  #fetched(src) {
    const image = Object.assign(new Image(), { src, alt: "The slab's surface", draggable: false });
    return image.decode().then(() => image, () => null);
  }
}
