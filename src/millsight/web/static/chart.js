// What the charts share.

import { colour, remPx } from "./dom.js";

export const font = (weight = "") => `${weight} ${Math.round(0.9 * remPx())}px ${getComputedStyle(document.body).fontFamily}`.trim();

export function axisStyle(options) {
  const lines = { stroke: "#d3d6d8", width: 1 };
  const sizes = { labelSize: 1.6 * remPx(), gap: 2 };
  return { font: font(), labelFont: font("bold"), stroke: colour("quiet"), grid: lines, ticks: { ...lines, size: 4 }, ...sizes, ...options };
}

/** A uPlot chart that keeps filling `element`. */
export function chart(element, options, data) {
  const size = () => ({ width: element.clientWidth || 400, height: element.clientHeight || 200 });
  const plot = new uPlot({ ...size(), legend: { show: false }, cursor: { show: false }, ...options }, data, element);
  new ResizeObserver(() => plot.setSize(size())).observe(element);
  return plot;
}
