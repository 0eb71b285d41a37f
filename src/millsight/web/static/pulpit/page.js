import { $, address, el, redraw, say } from "../dom.js";
import { briefly, get, path, repeat, send, watch } from "../server.js";
import { Trend } from "../trend.js";
import { SHAPES, offset, problemLine, timeOfDay } from "../words.js";
import { showAlarms, showSlabs } from "./events.js";
import { levelOf, showReading } from "./reading.js";
import { playVideo } from "./video.js";

const TREND_S = 60;
const CALM_MS = 15000;

const trend = new Trend($("#recent .chart"));
let strip = null;
let nowS = 0;
let points = [];
let troubledAt = -Infinity;

function show(state) {
  say($("#clock"), state && timeOfDay(state.at_s));
  showProblems(state);
  showCameras(state?.strips ?? []);
  if (!state) return showReading(null);
  nowS = state.at_s;
  strip = state.strips.find(({ name }) => name === address.get("camera")) ?? state.strips[0];
  $("#strip").hidden = !strip;
  if (strip) showReading(strip);
  showAlarms(state.alarms);
  showSlabs(state.slabs);
}

/** The bar stays a while after the last problem, so that one that comes and goes does not shake the page. */
function showProblems(state) {
  const problems = problemLine(state?.problems ?? {});
  if (problems) troubledAt = performance.now();
  $("#problems").className = problems ? "alarm" : "";
  say($("#problems"), problems || (state && performance.now() - troubledAt < CALM_MS && "✓ Working again"));
}

/** With several strip cameras, a tab for each. The links stay in place while their text changes. */
function showCameras(strips) {
  $("#cameras").hidden = strips.length < 2;
  redraw($("#cameras"), strips.map(({ name }) => name), (names) =>
    names.map((camera) => el("a", { href: `?${new URLSearchParams({ camera })}` })),
  );
  strips.forEach((other, index) => {
    const [tab, level] = [$("#cameras").children[index], levelOf(other)];
    const value = other.error_mm == null ? other.reason : offset(other.error_mm, other.axis.operator_sign);
    say(tab, `${SHAPES[level]} ${other.name}: ${value}`);
    tab.className = level;
    tab.ariaCurrent = other.name === strip?.name;
  });
}

async function extendTrend() {
  if (!strip) return;
  points = points.filter(({ at_s }) => at_s > nowS - TREND_S && at_s < nowS + 2);
  const lastS = points.at(-1)?.at_s ?? 0;
  const seconds = Math.min(Math.max(nowS - lastS, 0) + 1, TREND_S);
  const recent = await get(path`/strips/${strip.name}/recent`, { seconds }, briefly());
  points.push(...recent.filter(({ at_s }) => at_s > lastS));
  trend.show(points, strip.axis, nowS - TREND_S, nowS);
}

$("#take-setpoint").onclick = () => send("POST", path`/strips/${strip.name}/setpoint`);
watch((options) => get("/api/state", null, options), 100, show);
repeat(extendTrend, 250);
playVideo(() => strip?.name);
