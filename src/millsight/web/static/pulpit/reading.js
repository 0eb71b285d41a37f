// The large number, or the reason that there is none; the bar; the steering advice.

import { $, clamp, el, redraw, say } from "../dom.js";
import { SHAPES, fixed, offsetLevel } from "../words.js";

const NO_SERVER = { blind: true, reason: "No answer from the server", advice: "None" };
const NO_SIDE = "Choose the operator's side under Set-up";
const LEVEL_WORDS = { normal: "", warning: "▲ Warning: ", alarm: "■ Alarm: " };

export function levelOf(strip) {
  return strip.error_mm == null ? (strip.blind ? "blind" : "normal") : offsetLevel(strip.error_mm, strip.axis.limits);
}

export function showReading(strip) {
  if (strip) say($("#camera"), strip.name);
  strip ??= NO_SERVER;
  say($("#coil"), strip.coil_id && `Coil ${strip.coil_id}`);
  const measured = strip.error_mm != null;
  const towardsOperatorMm = measured && strip.axis.operator_sign ? strip.error_mm * strip.axis.operator_sign : null;
  const shown = towardsOperatorMm != null;
  const operatorRight = strip.axis?.operator_side === "right";
  const rightwardsMm = operatorRight ? towardsOperatorMm : -towardsOperatorMm;
  const level = measured && !shown ? "blind" : levelOf(strip);

  $("#reading").dataset.level = level;
  $("#value").hidden = $("#needle").hidden = !shown;
  $("#no-value").hidden = shown;
  $("#take-setpoint").hidden = !["no_setpoint", "camera_moved"].includes(strip.status);
  say($("#blind-word"), level === "blind" && `${SHAPES.blind} NO VALUE`);
  say($("#reason"), !shown && (measured ? NO_SIDE : strip.reason));
  say($("#offset"), shown && fixed(Math.abs(towardsOperatorMm)));
  if (shown) {
    const centred = Math.abs(towardsOperatorMm) < 0.5;
    const side = centred ? "centred" : `to ${towardsOperatorMm > 0 ? "operator" : "drive"} side`;
    $("#to-left").textContent = !centred && rightwardsMm < 0 ? "◄" : "";
    $("#to-right").textContent = !centred && rightwardsMm > 0 ? "►" : "";
    say($("#towards"), LEVEL_WORDS[level] + side);
  }
  if (strip.axis) showBar(strip.axis.limits, rightwardsMm, operatorRight);
  $("#extras").textContent = extras(strip).join(" · ");
  showAdvice(strip);
}

/** From side guide to side guide. */
function showBar(limits, rightwardsMm, operatorRight) {
  const percent = (mm) => 50 + 50 * clamp(mm / limits.guide_mm, -1, 1);
  redraw($("#marks"), limits, () =>
    [0, limits.warning_mm, -limits.warning_mm, limits.alarm_mm, -limits.alarm_mm].map((mm) =>
      el("span", { "data-mm": Math.abs(mm), style: { left: `${percent(mm)}%` } }),
    ),
  );
  $("#needle").style.left = `${percent(Math.min(rightwardsMm, 0))}%`;
  $("#needle").style.right = `${100 - percent(Math.max(rightwardsMm, 0))}%`;
  say($("#bar-ends").firstElementChild, operatorRight ? "Drive side" : "Operator side");
  say($("#bar-ends").lastElementChild, operatorRight ? "Operator side" : "Drive side");
}

function extras({ time_to_guide_s, width_mm, camber_mm }) {
  return [
    time_to_guide_s != null && time_to_guide_s < 3 && `Guide in ${fixed(time_to_guide_s, 1)} s`,
    width_mm != null && `Width ${fixed(width_mm)} mm`,
    camber_mm != null && `Camber ${fixed(camber_mm)} mm`,
  ].filter(Boolean);
}

function showAdvice({ tilt_mm, advice }) {
  $("#advice").className = tilt_mm == null ? "" : "advising";
  if (tilt_mm == null) return say($("#advice"), advice);
  const size = fixed(Math.abs(tilt_mm), 2);
  say($("#advice"), Number(size) ? `Open ${tilt_mm > 0 ? "operator" : "drive"} side ${size} mm` : "Keep the rolls level");
}
