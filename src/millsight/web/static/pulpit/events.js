// Alarms to acknowledge, and the last slabs' verdicts.

import { $, el, redraw, say } from "../dom.js";
import { path, send } from "../server.js";
import { SHAPES, alarmLevel, count, timeOfDay, verdictFlag, verdictLevel } from "../words.js";

const SLABS = 4;

const acknowledge = (alarm) => send("POST", path`/alarms/${alarm.id}/acknowledgement`);

export function showAlarms(alarms) {
  const waiting = alarms.filter((alarm) => !alarm.acknowledged_by);
  say($("#alarm-count"), waiting.length && `(${waiting.length} to acknowledge)`);
  $("#acknowledge-all").hidden = waiting.length < 2;
  $("#acknowledge-all").onclick = () => Promise.all(waiting.map(acknowledge));
  // The strip's lasting alarms come first, however many slabs and past alarms wait.
  const rank = (alarm) => (alarm.cleared ? 2 : alarm.kind === "slab_to_grind" ? 1 : 0);
  redraw($("#alarms"), alarms.toSorted((a, b) => rank(a) - rank(b)), (sorted) =>
    sorted.length ? sorted.map(alarmRow) : el("li", { class: "quiet" }, "No alarms"),
  );
}

function alarmRow(alarm) {
  const level = alarmLevel(alarm.kind);
  return el(
    "li",
    { class: alarm.cleared || alarm.acknowledged_by ? `${level} calm` : level },
    el("span", {}, SHAPES[level]),
    el("time", {}, timeOfDay(alarm.raised)),
    el("span", { class: "what" }, `${alarm.source}: ${alarm.text}`),
    alarm.cleared && el("span", { class: "quiet" }, "over"),
    alarm.acknowledged_by
      ? el("span", { class: "quiet", title: alarm.acknowledged_by }, "✓ acknowledged")
      : el("button", { class: "edits", click: () => acknowledge(alarm) }, "Acknowledge"),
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
    { href: `/slabs?${new URLSearchParams({ slab: key })}`, class: verdictLevel(verdict) },
    verdictFlag(verdict),
    el("strong", {}, slab),
    el("span", {}, faults ? count(faults, "fault") : "No faults"),
    el("time", {}, timeOfDay(at_s)),
  );
}
