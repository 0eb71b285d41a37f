// The settings being made, and the form that shows them. Keys that the page has no field for pass through.

import { $, $$, el, redraw } from "../dom.js";

export const REGIONS = { edge_roi: "Edge", reference_roi: "Reference", far_edge_roi: "Far edge" };
const LIMITS = ["warning_mm", "alarm_mm", "guide_mm"];

const form = $("#steps");
const numberIn = (input) => (Number.isFinite(input.valueAsNumber) ? input.valueAsNumber : undefined);
const complete = (values) => values.every((value) => value !== undefined);
const given = (entries) => Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== ""));
const regionInputs = (key) => $$(`[data-region=${key}] input`);
const signalRows = () => $$("[data-signal]").map((row) => [row.dataset.signal, $("select", row), $("input", row)]);

export class Draft {
  /** "roll", "points" or "known". */
  scale = "roll";
  /** The ends of the line across a roll. */
  roll = null;
  points = [];
  /** The edge of a strip that was said to be centred. */
  centredPx = null;
  #saved;

  /** `saved` is the [strip] table to start from. */
  constructor(saved) {
    this.#saved = saved;
    const { perspective, signals = {}, limits = {} } = saved;
    for (const key in REGIONS) this.setRegion(key, saved[key]);
    const values = { ...saved, ...signals, ...limits };
    for (const name of ["strip_side", "operator_side", "mm_per_px", "offset_s", ...LIMITS]) form[name].value = values[name] ?? "";
    for (const [key, , invert] of signalRows()) if (invert) invert.checked = signals.inverted?.includes(key);
    this.offerColumns([]);
    if (saved.mm_per_px) this.scale = "known";
    if (perspective) {
      Object.assign(this, { scale: "points", points: perspective.picture_px });
      perspective.plane_mm.forEach((place, n) => ([form.along_mm[n].value, form.across_mm[n].value] = place));
    }
    if (saved.fixed_width) this.centredPx = saved.setpoint_px ?? null;
    form.fixed_width.checked = this.centredPx !== null;
  }

  region(key) {
    const parts = regionInputs(key).map((input) => [input.name, numberIn(input)]);
    return complete(parts.map(([, value]) => value)) ? Object.fromEntries(parts) : undefined;
  }

  setRegion(key, box) {
    for (const input of regionInputs(key)) input.value = box?.[input.name] ?? "";
  }

  /** Offer the names in a signal log. A name that is chosen stays, even if this log lacks it. */
  offerColumns(columns) {
    for (const [key, select] of signalRows()) {
      const chosen = select.options.length ? select.value : (this.#saved.signals?.[key] ?? "");
      redraw(select, [...new Set([chosen, ...columns].filter(Boolean))].sort(), (names) => [
        el("option", { value: "" }, `(${key})`),
        ...names.map((name) => el("option", { value: name }, name)),
      ]);
      select.value = chosen;
    }
  }

  /** What must still be done before the gauge can look for the edge. */
  get missing() {
    if (!this.region("edge_roi")) return "Drag the edge's region on the picture";
    return form.strip_side.value ? null : "Choose the side of the edge with the steel";
  }

  get scaled() {
    return this.#scaling !== null;
  }

  /** The body of a trial or a save. Until there is a scale, a stand-in lets the edge be found. */
  get body() {
    const { roll, ...scaling } = this.#scaling ?? { mm_per_px: 1 };
    const fields = {
      mm_per_px: undefined,
      perspective: undefined,
      ...scaling,
      strip_side: form.strip_side.value,
      operator_side: form.operator_side.value,
      ...Object.fromEntries(Object.keys(REGIONS).map((key) => [key, this.region(key)])),
      ...this.#setpoint,
      limits: this.#table(LIMITS.map((name) => [name, numberIn(form[name])])),
      signals: this.#signals,
    };
    const centred_px = form.fixed_width.checked ? null : this.centredPx;
    return { strip: given(Object.entries({ ...this.#saved, ...fields })), roll, centred_px };
  }

  get #scaling() {
    if (this.scale === "known") return complete([numberIn(form.mm_per_px)]) ? { mm_per_px: numberIn(form.mm_per_px) } : null;
    if (this.scale === "roll") {
      const diameter_mm = numberIn(form.diameter_mm);
      if (!this.roll || diameter_mm === undefined) return null;
      const [[x1, y1], [x2, y2]] = this.roll;
      return { roll: { diameter_mm, diameter_px: Math.hypot(x2 - x1, y2 - y1) } };
    }
    const plane_mm = this.points.map((_, n) => [numberIn(form.along_mm[n]), numberIn(form.across_mm[n])]);
    return plane_mm.length === 4 && complete(plane_mm.flat()) ? { perspective: { picture_px: this.points, plane_mm } } : null;
  }

  get #setpoint() {
    if (form.fixed_width.checked && this.centredPx !== null) return { setpoint_px: this.centredPx, fixed_width: true };
    return this.#saved.fixed_width ? { setpoint_px: undefined, fixed_width: undefined } : {};
  }

  get #signals() {
    const inverted = signalRows().filter(([, , invert]) => invert?.checked).map(([key]) => key);
    const fields = {
      ...Object.fromEntries(signalRows().map(([key, select]) => [key, select.value])),
      inverted: inverted.length ? inverted : undefined,
      offset_s: numberIn(form.offset_s),
    };
    return this.#table(Object.entries({ ...this.#saved.signals, ...fields }));
  }

  #table(entries) {
    return Object.keys(given(entries)).length ? given(entries) : undefined;
  }
}
