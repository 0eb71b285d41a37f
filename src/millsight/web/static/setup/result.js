// What the gauge makes of the draft: on this picture, and over a whole recording.

import { $, $$, say } from "../dom.js";
import { SHAPES, fixed, offset } from "../words.js";

export function showOutcome(outcome, detail = "", level = "") {
  $("#result").className = level;
  say($("#outcome"), `${SHAPES[level] ?? ""} ${outcome}`);
  say($("#outcome-detail"), detail);
}

export function showRefusal(message) {
  showOutcome("Not usable yet", message.replace(/^settings: /, ""), "warning");
}

export function showTrial({ measurement, reason, axis, mm_per_px, signals, signals_problem }, scaled) {
  const { error_mm, uncertainty_mm, edge_px, status } = measurement;
  const edge = edge_px == null ? "No edge in this picture" : `Edge at pixel ${fixed(edge_px, 1)}`;
  const facts = `${edge} · ${fixed(mm_per_px, 3)} mm a pixel`;
  const sides = axis.operator_sign ? "" : " The pulpit needs the operator's side (step 3).";
  if (!scaled) showOutcome(edge_px == null ? reason : "Edge found", `${edge}. Now give the scale (step 2).`);
  else if (status === "no_setpoint") showOutcome("Edge found", `${facts}. Millimetres need a setpoint (step 5).`);
  else if (error_mm == null) showOutcome(reason, facts);
  else showOutcome(offset(error_mm, axis.operator_sign, 1), `${uncertainty_mm ? `± ${fixed(uncertainty_mm, 1)} mm · ` : ""}${facts}.${sides}`);

  for (const row of $$("[data-signal]")) {
    const value = row.dataset.signal === "time_s" ? "" : signals?.[row.dataset.signal];
    $("output", row).textContent = typeof value === "boolean" ? (value ? "● on" : "○ off") : (value ?? "–");
  }
  say($("#signals-problem"), signals_problem && `${SHAPES.warning} ${signals_problem}`);
  for (const [name, mm] of Object.entries(axis.limits)) $("#steps")[name].placeholder = mm;
}
