// Values in a mill's words.

import { el } from "./dom.js";

export const SHAPES = { normal: "", warning: "▲", alarm: "■", blind: "◆" };
const VERDICTS = { pass: ["normal", "✓ Pass"], grind: ["warning", "Grind"], incomplete: ["blind", "Incomplete"] };

// Swedish happens to write dates and times as ISO 8601 does.
const LOCAL = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });

export const dateTime = (seconds) => LOCAL.format(1000 * seconds);
export const timeOfDay = (seconds) => dateTime(seconds).slice(11);
export const fixed = (value, decimals = 0) => (value == null ? "–" : value.toFixed(decimals).replace(/^-([0.]+)$/, "$1"));
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const flag = (level, text) => el("span", { class: level }, `${SHAPES[level]} ${text}`.trim());
export const verdictFlag = (verdict) => flag(...VERDICTS[verdict]);
export const alarmLevel = (kind) => ({ off_centre_warning: "warning", slab_to_grind: "warning", blind: "blind" })[kind] ?? "alarm";

export const problemLine = (problems) =>
  Object.entries(problems).map(([part, problem]) => `${SHAPES.alarm} ${part}: ${problem}`).join("\u2003");

export function offsetLevel(errorMm, limits) {
  const distance = Math.abs(errorMm);
  return distance >= limits.alarm_mm ? "alarm" : distance >= limits.warning_mm ? "warning" : "normal";
}

/** "12 mm operator side", or the signed value where the operator's side is not known. */
export function offset(errorMm, operatorSign, decimals = 0) {
  if (errorMm == null) return "–";
  const distance = fixed(Math.abs(errorMm), decimals);
  if (!operatorSign || !Number(distance)) return `${fixed(errorMm, decimals)} mm`;
  return `${distance} mm ${errorMm * operatorSign > 0 ? "operator" : "drive"} side`;
}
