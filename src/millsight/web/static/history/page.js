import { $, address, el, say } from "../dom.js";
import { Records } from "../records.js";
import { get, oneAtATime, path } from "../server.js";
import { Trend } from "../trend.js";
import { SHAPES, alarmLevel, dateTime, fixed, offset, timeOfDay } from "../words.js";
import { Replay } from "./replay.js";

const STEPS = 800;
const AROUND_ALARM_S = 5;
/** A clip is cut this long after its alarm, at the most. */
const CLIP_DUE_S = 65;

const time = (row) => dateTime(row.at_s);
const shape = (alarm) => el("span", { class: alarmLevel(alarm.kind) }, SHAPES[alarmLevel(alarm.kind)]);
const KINDS = {
  passes: {
    open: openPass,
    columns: {
      Start: time,
      Coil: [(pass) => pass.coil ?? "–", "text"],
      Camera: (pass) => pass.camera,
      Seconds: [(pass) => fixed(pass.end_s - pass.at_s), "number"],
      Peak: (pass) => offset(pass.peak_mm, pass.operator_sign),
      Blind: [(pass) => `${fixed((100 * pass.blind) / pass.frames)}%`, "number"],
    },
  },
  alarms: {
    open: openAlarm,
    columns: {
      Time: time,
      "Coil or slab": (alarm) => alarm.subject ?? "–",
      Alarm: [(alarm) => [shape(alarm), ` ${alarm.source}: ${alarm.message}`], "text"],
      Seen: (alarm) => (alarm.acknowledged_s ? "✓" : ""),
    },
  },
  changes: { columns: { Time: time, Who: (change) => change.who, What: [(change) => change.what, "text"] } },
};

const kind = Object.hasOwn(KINDS, address.get("kind")) ? address.get("kind") : "passes";
const openChosen = oneAtATime(() => KINDS[kind].open(address.get("id")));
const list = new Records(kind, KINDS[kind].columns, KINDS[kind].open && choose);
const link = (page, query, ...text) => el("li", {}, el("a", { href: `${page}?${new URLSearchParams(query)}` }, ...text));

function choose({ id }) {
  address.set("id", id);
  return openChosen();
}

function showDetail(record, title, facts, related) {
  const setup = record.setup_id && el("li", {}, el("a", { href: path`/setups/${record.setup_id}` }, "The model and settings in use then"));
  list.show(record);
  $("#nothing").hidden = true;
  $("#detail").hidden = false;
  say($("#title"), title);
  say($("#facts"), facts.filter(Boolean).join(" · "));
  $("#related").replaceChildren(...related, setup ?? "");
}

async function showTrend(camera, axis, since_s, until_s) {
  const points = await get(path`/strips/${camera}/trend`, { since_s, until_s, steps: STEPS });
  $("#measurements").href = `${path`/strips/${camera}/measurements.csv`}?${new URLSearchParams({ since_s, until_s })}`;
  trend.show(points, axis, since_s, until_s, Math.max(1, (2.5 * (until_s - since_s)) / STEPS));
  if (!points.length) $("#related").prepend(el("li", {}, "Its measurements are no longer kept."));
  return points;
}

async function openPass(id) {
  const { pass, alarms, axis } = await get(path`/passes/${id}`);
  const facts = [
    `${time(pass)} to ${timeOfDay(pass.end_s)}`,
    `mean ${offset(pass.mean_mm, pass.operator_sign, 1)}`,
    `peak ${offset(pass.peak_mm, pass.operator_sign, 1)}`,
    `${pass.measured} of ${pass.frames} frames measured`,
  ];
  const links = alarms.reverse().map((alarm) =>
    link("", { kind: "alarms", id: alarm.id }, shape(alarm), ` ${timeOfDay(alarm.at_s)} ${alarm.message}`),
  );
  showDetail(pass, `${pass.camera}: ${pass.coil ? `coil ${pass.coil}` : "pass"}`, facts, links);
  await showTrend(pass.camera, axis, pass.at_s, pass.end_s + 0.01);
}

async function openAlarm(id) {
  const clip = await get(path`/alarms/${id}`);
  const { alarm, clip_ms, axis } = clip;
  const ofSlab = alarm.kind === "slab_to_grind";
  const due = !ofSlab && !clip_ms.length && Date.now() / 1000 - alarm.at_s < CLIP_DUE_S;
  const facts = [
    time(alarm),
    alarm.cleared_s && `lasted ${fixed(alarm.cleared_s - alarm.at_s, 1)} s`,
    alarm.acknowledged_s ? `acknowledged by ${alarm.acknowledged_by} at ${timeOfDay(alarm.acknowledged_s)}` : "not acknowledged",
    !ofSlab && !clip_ms.length && (due ? "its clip is still being recorded" : "it has no clip"),
  ];
  const related = ofSlab
    ? link("/slabs", { text: alarm.subject }, `Review slab ${alarm.subject}`)
    : alarm.subject && link("", { kind: "passes", text: alarm.subject }, `The passes of coil ${alarm.subject}`);
  showDetail(alarm, `${alarm.source}: ${alarm.message}`, facts, related ? [related] : []);
  $("#detail .chart").hidden = $("#measurements").hidden = ofSlab;
  replay.show(null);
  if (ofSlab) return;
  const times = [alarm.at_s - AROUND_ALARM_S, alarm.at_s + AROUND_ALARM_S, ...clip_ms.map((ms) => ms / 1000)];
  const points = await showTrend(alarm.source, axis, Math.min(...times), Math.max(...times));
  trend.mark({ alarm: alarm.at_s });
  replay.show({ ...clip, points });
  if (due) setTimeout(() => address.get("id") === id && openChosen(), 1000);
}

list.start(address.get("id"));
// The server answers while the chart is built.
const trend = new Trend($("#detail .chart"), { pick: (atS) => replay.goTo(atS) });
const replay = new Replay(trend);
$("main").className = kind;
for (const tab of $("#kinds").children) {
  const tabKind = new URL(tab.href).searchParams.get("kind");
  if (tabKind === kind) tab.ariaCurrent = "page";
  // The search carries over, from a coil's passes to its alarms.
  tab.onclick = () => (tab.search = new URLSearchParams([["kind", tabKind], ...new FormData($("#search"))]));
}
