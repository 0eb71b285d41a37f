// Faults found against false alarms per slab, with a dot at each model's threshold.

import { axisStyle, chart } from "../chart.js";
import { colour, remPx } from "../dom.js";

const COLOURS = ["ink", "other"];

function counts(curve, index) {
  const [found, falseAlarms] = [curve.found[index] ?? 0, curve.false_alarms[index] ?? 0];
  return { found, percent: (100 * found) / (curve.faults || 1), perSlab: falseAlarms / curve.slabs };
}

/** The counts that `threshold` would give. */
export const at = (curve, threshold) => counts(curve, curve.thresholds.findIndex((score) => score >= threshold));

/** The most that is found within each of the rising `xs`. Along `line`, false alarms fall. */
function best(line, xs) {
  let index = line.length;
  return xs.map((x) => {
    while (line[index - 1]?.perSlab <= x) index--;
    return line[index]?.percent ?? 0;
  });
}

export class Curves {
  #dots = [];
  #plot;

  constructor(element) {
    const line = (name, dash) => ({ stroke: colour(name), width: 3, dash, points: { show: false }, paths: uPlot.paths.stepped({ align: 1 }) });
    const options = {
      padding: [remPx(), remPx(), 0, 0],
      scales: { x: { time: false }, y: { range: [0, 102] } },
      axes: [
        axisStyle({ label: "False alarms per slab", size: 2 * remPx(), space: 5 * remPx() }),
        axisStyle({ label: "Faults found", size: 3.5 * remPx(), space: 3 * remPx(), values: (_, ticks) => ticks.map((tick) => `${tick}%`) }),
      ],
      series: [{}, line(COLOURS[0]), line(COLOURS[1], [10, 8])],
      hooks: { draw: [() => this.#drawDots()] },
    };
    this.#plot = chart(element, options, [[], [], []]);
  }

  /** `models` are two {curve, threshold}, either of which may lack its curve. */
  show(models) {
    const points = models.map(({ curve }) => curve?.thresholds.map((_, index) => counts(curve, index)));
    this.#dots = models.map(({ curve, threshold }) => curve && at(curve, threshold));
    const reach = Math.max(1, ...this.#dots.map((dot) => 1.5 * (dot?.perSlab ?? 0)));
    const xs = [...new Set([0, reach, ...points.flatMap((line) => line?.map((point) => point.perSlab) ?? [])])].sort((a, b) => a - b);
    this.#plot.batch(() => {
      this.#plot.setData([xs, ...points.map((line) => (line ? best(line, xs) : xs.map(() => null)))], false);
      this.#plot.setScale("x", { min: 0, max: reach });
    });
  }

  #drawDots() {
    const { ctx } = this.#plot;
    ctx.save();
    ctx.setLineDash([]);
    this.#dots.forEach((dot, index) => {
      if (!dot) return;
      const [x, y] = [this.#plot.valToPos(dot.perSlab, "x", true), this.#plot.valToPos(dot.percent, "y", true)];
      Object.assign(ctx, { fillStyle: colour(COLOURS[index]), strokeStyle: colour(COLOURS[index]), lineWidth: 3 });
      ctx.beginPath();
      ctx.arc(x, y, (0.45 + 0.3 * index) * remPx() * devicePixelRatio, 0, 2 * Math.PI);
      if (index) ctx.stroke();
      else ctx.fill();
    });
    ctx.restore();
  }
}
