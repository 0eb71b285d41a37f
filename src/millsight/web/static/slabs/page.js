import { $, address, el, redraw, say, table } from "../dom.js";
import { Records } from "../records.js";
import { briefly, get, notify, path, repeat, send, viewer } from "../server.js";
import { count, dateTime, fixed, flag, verdictFlag } from "../words.js";
import { worthALook } from "./areas.js";
import { showMap } from "./map.js";
import { Zoom } from "./zoom.js";

const SLAB_COLUMNS = {
  Time: (row) => dateTime(row.at_s).slice(5, 16),
  Slab: [(row) => row.slab, "text"],
  Verdict: (row) => verdictFlag(row.verdict),
  Review: (row) => (row.reviewed_s ? "✓ Done" : ""),
};
const FAULT_COLUMNS = {
  "#": (fault) => fault.number,
  Kind: [(fault) => fault.kind, "text"],
  Face: (fault) => fault.face,
  "Head, mm": [(fault) => fixed(fault.origin === "added" ? fault.along_mm : fault.from_head_mm), "number"],
  "Edge, mm": [(fault) => `${fixed(fault.from_edge_mm)} ${fault.edge ?? ""}`, "number"],
  Score: [(fault) => fixed(fault.score, 2), "number"],
  Decision: decisionOf,
};

let slab = null;
let chosen = null;
let queue = Promise.resolve();

/** Keys pressed quickly act in order, each on the fault that the one before has moved to. */
function inTurn(work) {
  const turn = queue.then(work);
  queue = turn.catch(() => {});
  return turn;
}

const actions = { add: (area) => inTurn(() => addFault(area)), look };
const zoom = new Zoom(actions, showPlaces);
const list = new Records("slabs", SLAB_COLUMNS, (row) => inTurn(() => open(row.id)));
const undecided = () => slab.marks.filter((fault) => fault.origin === "found" && !fault.decision);

function decisionOf({ decision, origin }) {
  if (decision === "confirmed") return origin === "added" ? "✓ Added" : "✓ Confirmed";
  if (decision === "rejected") return "✕ Rejected";
  return origin === "found" ? flag("warning", "To decide") : origin === "added" ? "Undone" : "Near miss";
}

async function open(key) {
  slab = await get(path`/slabs/${key}`);
  address.set("slab", key);
  $("#no-slab").hidden = true;
  $("#slab").hidden = false;
  zoom.clear();
  choose(undecided()[0] ?? worthALook(slab)[0]);
}

function choose(fault) {
  chosen = fault?.number;
  if (fault) zoom.showFault(slab, fault);
  show();
  $("#faults [aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

function look(point, number) {
  const fault = slab.marks.find((mark) => mark.number === number);
  if (fault) return choose(fault);
  chosen = null; // A key must not decide a fault that is out of sight.
  zoom.showPoint(slab, point);
  show();
}

function show() {
  const missed = slab.verdict === "incomplete" && `${fixed(slab.uninspected_mm)} mm not inspected`;
  const facts = [dateTime(slab.at_s), slab.length_mm && `${fixed(slab.length_mm / 1000, 2)} m`, missed];
  say($("#name"), slab.slab);
  $("#verdict").replaceChildren(verdictFlag(slab.verdict));
  say($("#facts"), [...facts, `model ${slab.model_digest.slice(0, 8)} at ${fixed(slab.threshold, 3)}`].filter(Boolean).join(" · "));
  say($("#reasons"), slab.reasons.join(" · "));
  say($("#review"), slab.reviewed_s ? "✓ Reviewed" : undecided().length && `${count(undecided().length, "fault")} to decide`);
  $("#review").title = slab.reviewed_s ? `${slab.reviewed_by}, ${dateTime(slab.reviewed_s)}` : "";
  $("#finish").hidden = Boolean(slab.reviewed_s || undecided().length);
  for (const id of ["#confirm", "#reject", "#undo"]) $(id).disabled = !chosen;

  const faults = worthALook(slab);
  const rows = table(FAULT_COLUMNS, faults, { choose, chosen: (fault) => fault.number === chosen });
  $("#faults").replaceChildren(faults.length ? rows : el("p", { class: "empty" }, "No faults were found."));
  const kinds = new Set(["edge", "middle", "start", ...slab.marks.map((fault) => fault.kind)]);
  redraw($("#kinds"), [...kinds], (names) => names.map((name) => el("option", {}, name)));
  list.show(slab);
  showPlaces();
}

function showPlaces() {
  showMap(slab, chosen, zoom.view, actions);
  zoom.showFindings(slab, chosen);
}

async function decide(decision) {
  if (!chosen) return;
  slab = await send("PUT", path`/slabs/${slab.id}/faults/${chosen}/decision`, { decision });
  const next = decision && (undecided().find((fault) => fault.number > chosen) ?? undecided()[0]);
  if (next) choose(next);
  else show();
}

async function addFault(area) {
  slab = await send("POST", path`/slabs/${slab.id}/faults`, { ...area, kind: $("#kind").value.trim() });
  choose(slab.marks.at(-1));
}

async function finish() {
  slab = await send("POST", path`/slabs/${slab.id}/review`);
  show();
}

function step(by) {
  const faults = worthALook(slab);
  const index = faults.findIndex((fault) => fault.number === chosen);
  if (faults.length) choose(faults.at((index + by) % faults.length));
}

async function nextSlab() {
  const next = list.rows.find((row) => row.at_s < slab.at_s);
  if (next) await open(next.id);
  else notify("That was the last slab in the list.");
}

const EDITS = { c: () => decide("confirmed"), r: () => decide("rejected"), u: () => decide(null), f: finish };
const MOVES = { n: nextSlab, arrowdown: () => step(1), arrowup: () => step(-1), "+": () => zoom.scale(0.6), "-": () => zoom.scale(1 / 0.6) };
const COMMANDS = viewer ? MOVES : { ...MOVES, ...EDITS };
const BUTTONS = { confirm: "c", reject: "r", undo: "u", finish: "f", next: "n", closer: "+", wider: "-" };

for (const [id, key] of Object.entries(BUTTONS)) $(`#${id}`).onclick = () => inTurn(COMMANDS[key]);
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const typing = event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;
  if (!slab || typing || !COMMANDS[key]) return;
  event.preventDefault();
  if (!(event.repeat && EDITS[key])) inTurn(COMMANDS[key]);
});
// A press on the map takes the keys back from the search form.
$("#slab").onpointerdown = () => document.activeElement.blur();

$("#labels").onclick = async () => {
  const { frames, decisions, left_out } = await get("/api/labels");
  if (!frames) return notify("There are no labels yet: decide each fault of a slab whose frames are still kept.", true);
  el("a", { href: "/api/labels.zip", download: "" }).click();
  const leftOut = ` Left out: ${count(left_out, "decision")} on frames that are gone or hold a fault still to decide.`;
  notify(`Exporting ${count(decisions, "decision")} on ${count(frames, "frame")}.${left_out ? leftOut : ""}`);
};

await list.start(address.get("slab"));

// The database is asked only after a new verdict: then, and once more in case it did not have it yet.
const newest = [list.rows[0]?.id, list.rows[0]?.id];
repeat(async () => {
  const key = (await get("/api/state", null, briefly())).slabs?.[0]?.key;
  if (!key || $("#list").scrollTop) return;
  newest.push(key);
  if (newest.shift() !== key) await list.refresh();
}, 2000);
