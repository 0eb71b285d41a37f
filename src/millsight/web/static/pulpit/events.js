// Alarms to acknowledge, and the last slabs' verdicts.

import { $, el, redraw, say } from "../dom.js";
import { path, send } from "../server.js";
import { SHAPES, alarmLevel, count, timeOfDay, verdictFlag } from "../words.js";

const SLABS = 4;

async function acknowledge(alarms) {
  // One at a time, which leaves the browser's other connections to the live value.
  for (const { id, acknowledged_by } of alarms) {
    if (!acknowledged_by) await send("POST", path`/alarms/${id}/acknowledgement`);
  }
}

export function showAlarms(alarms) {
  const waiting = alarms.filter((alarm) => !alarm.acknowledged_by);
  // An alarm that keeps coming back is one row, which stands for all its times.
  const groups = new Map();
  for (const alarm of alarms) {
    const key = alarm.kind === "slab_to_grind" ? alarm.id : `${alarm.source} ${alarm.kind}`;
    groups.set(key, [...(groups.get(key) ?? []), alarm]);
  }
  say($("#alarm-count"), waiting.length && `(${waiting.length} to acknowledge)`);
  $("#acknowledge-all").hidden = waiting.length < 2;
  $("#acknowledge-all").onclick = () => acknowledge(waiting);
  // The strip's lasting alarms come first, however many slabs and past alarms wait.
  const rank = ([alarm]) => (alarm.cleared ? 2 : alarm.kind === "slab_to_grind" ? 1 : 0);
  redraw($("#alarms"), [...groups.values()].sort((a, b) => rank(a) - rank(b)), (sorted) =>
    sorted.length ? sorted.map(alarmRow) : el("li", { class: "quiet" }, "No alarms"),
  );
}

function alarmRow(times) {
  const [alarm] = times;
  const level = alarmLevel(alarm.kind);
  return el(
    "li",
    { class: alarm.cleared || alarm.acknowledged_by ? `${level} calm` : level },
    el("span", {}, SHAPES[level]),
    el("time", {}, timeOfDay(alarm.raised)),
    el("span", { class: "what" }, `${alarm.source}: ${alarm.text}`),
    times.length > 1 && el("span", {}, `${times.length} times`),
    alarm.cleared && el("span", { class: "quiet" }, "over"),
    times.every((time) => time.acknowledged_by)
      ? el("span", { class: "quiet", title: alarm.acknowledged_by }, "✓ acknowledged")
      : el("button", { class: "edits", click: () => acknowledge(times) }, "Acknowledge"),
  );
}

export function showSlabs(slabs) {
  $("#last-slabs").hidden = !slabs;
  redraw($("#slabs"), slabs?.slice(0, SLABS) ?? [], (last) =>
    last.length ? last.map(slabTile) : el("span", { class: "quiet" }, "None yet"),
  );
}

function slabTile({ key, slab, verdict, faults, at_s }) {
  return el(
    "a",
    { href: `/slabs?${new URLSearchParams({ slab: key })}` },
    verdictFlag(verdict),
    el("strong", {}, slab),
    el("span", {}, faults ? count(faults, "fault") : verdict === "pass" ? "No faults" : "Not all seen"),
    el("time", {}, timeOfDay(at_s)),
  );
}
