// The strip's offset over time, with its limits. Up and down are as in the camera's picture.

import { axisStyle, chart, font } from "./chart.js";
import { colour, remPx } from "./dom.js";
import { timeOfDay } from "./words.js";

export class Trend {
  #axis = null;
  #blind = [];
  #marks = {};
  #plot;

  /** `label` writes a place on the horizontal axis. `pick` is told of a click there. */
  constructor(element, { label = timeOfDay, pick } = {}) {
    const line = { stroke: colour("ink"), width: 2, points: { show: false } };
    const axes = [
      { size: 1.6 * remPx(), space: 7 * remPx(), incrs: [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 6000], values: (_, ticks) => ticks.map(label) },
      { size: 3.2 * remPx(), splits: () => this.#ticks(), values: (_, ticks) => ticks.map((mm) => this.#tickLabel(mm)) },
    ];
    const options = {
      padding: [0.6 * remPx(), 2 * remPx(), 0, 0],
      scales: { x: { time: false }, y: { range: (_, low, high) => this.#range(low, high) } },
      axes: axes.map(axisStyle),
      series: [{}, line, line],
      bands: [{ series: [1, 2], fill: colour("ink") }],
      hooks: { drawAxes: [() => this.#drawBackground()], draw: [() => this.#drawMarks()] },
    };
    this.#plot = chart(element, options, [[], [], []]);
    if (pick) this.#plot.over.onclick = (event) => pick(this.#plot.posToVal(event.offsetX, "x"));
  }

  /** `points` are the API's trend points. More than `gap` between two of them breaks the line. */
  show(points, axis, from, to, gap = 1) {
    this.#axis = axis;
    this.#blind = [];
    const sign = (axis?.operator_sign ?? 1) * (this.#operatorBelow ? -1 : 1);
    const rows = points.flatMap((point, index) => {
      const next = points[index + 1]?.at_s ?? point.at_s;
      const joined = next - point.at_s <= gap;
      if (point.blind) this.#addBlind(point.at_s, joined ? next : point.at_s);
      const ends = [point.low_mm, point.high_mm].map((mm) => (mm == null ? null : sign * mm));
      return [[point.at_s, ...(sign > 0 ? ends.reverse() : ends)], ...(joined ? [] : [[point.at_s + gap / 2, null, null]])];
    });
    this.#plot.batch(() => {
      this.#plot.setData([0, 1, 2].map((column) => rows.map((row) => row[column])), false);
      this.#plot.setScale("x", { min: from, max: to });
    });
  }

  /** Upright lines, as {colour's name: place}. */
  mark(marks) {
    this.#marks = marks;
    this.#plot.redraw(false);
  }

  get #operatorBelow() {
    return this.#axis?.operator_side === "bottom";
  }

  #addBlind(from, to) {
    if (this.#blind.at(-1)?.[1] === from) this.#blind.at(-1)[1] = to;
    else this.#blind.push([from, to]);
  }

  #range(low, high) {
    const reach = Math.max(1.6 * (this.#axis?.limits.alarm_mm ?? 10), -1.1 * low, 1.1 * high);
    return [-reach, reach];
  }

  #ticks() {
    const limits = this.#axis?.limits;
    return limits ? [-limits.alarm_mm, -limits.warning_mm, 0, limits.warning_mm, limits.alarm_mm] : [0];
  }

  #tickLabel(mm) {
    return mm === 0 ? "0 mm" : this.#axis.operator_sign ? Math.abs(mm) : mm;
  }

  #line(name, dashes, ...ends) {
    const { ctx } = this.#plot;
    Object.assign(ctx, { strokeStyle: colour(name), lineWidth: 1.5 * devicePixelRatio });
    ctx.setLineDash(dashes);
    ctx.stroke(new Path2D(`M ${ends.join(" ")}`));
  }

  #drawBackground() {
    const plot = this.#plot;
    if (!this.#axis) return;
    const { ctx, bbox: { left, top, width, height } } = plot;
    const pad = 0.3 * remPx() * devicePixelRatio;
    ctx.save();
    Object.assign(ctx, { font: font("bold").replace(/\d+(?=px)/, (px) => px * devicePixelRatio), textBaseline: "middle" });
    for (const span of this.#blind) {
      const [from, to] = span.map((at) => Math.max(plot.valToPos(at, "x", true), left));
      ctx.fillStyle = `${colour("blind")}26`;
      ctx.fillRect(from, top, Math.max(to - from, 1), height);
      Object.assign(ctx, { fillStyle: colour("blind"), textAlign: "center" });
      if (ctx.measureText("blind").width < to - from) ctx.fillText("blind", (from + to) / 2, top + height / 2 - 2 * pad);
    }
    const styles = [["alarm", []], ["warning-line", [8, 6]], ["rule", []]];
    this.#ticks().forEach((mm, index) => {
      const y = plot.valToPos(mm, "y", true);
      this.#line(...styles[Math.min(index, 4 - index)], left, y, left + width, y);
    });
    if (this.#axis.operator_sign) {
      const [above, below] = this.#operatorBelow ? ["Drive", "Operator"] : ["Operator", "Drive"];
      Object.assign(ctx, { fillStyle: colour("quiet"), textAlign: "left" });
      ctx.fillText(`↑ ${above} side`, left + pad, top + 1.6 * pad);
      ctx.fillText(`↓ ${below} side`, left + pad, top + height - 1.6 * pad);
    }
    ctx.restore();
  }

  #drawMarks() {
    const { ctx, bbox: { top, height } } = this.#plot;
    ctx.save();
    for (const [name, at] of Object.entries(this.#marks)) {
      const x = this.#plot.valToPos(at, "x", true);
      this.#line(name, name === "ink" ? [] : [4, 4], x, top, x, top + height);
    }
    ctx.restore();
  }
}
