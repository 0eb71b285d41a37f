import { $, $$, address, el, say } from "../dom.js";
import { Refusal, get, notify, oneAtATime, path, repeat, send, viewer, watch } from "../server.js";
import { Trend } from "../trend.js";
import { count } from "../words.js";
import { Draft } from "./draft.js";
import { showOutcome, showRefusal, showTrial } from "./result.js";
import { Stage } from "./stage.js";

/** A recording is measured anew once the draft has rested this long. */
const SETTLE_MS = 400;

const cameras = await get("/api/setup");
const camera = cameras.find((name) => name === address.get("camera")) ?? cameras[0];
if (!camera) {
  $("main").replaceChildren(el("p", { class: "empty" }, "This plant has no strip camera."));
  await new Promise(() => {});
}
const base = path`/setup/${camera}`;
let bench = await get(base);
let trial = null;
let savedBody = null;
let settling;

const draft = new Draft(bench.strip ?? {});
const stage = new Stage(draft, changed, nextTool);
const trend = new Trend($("#run .chart"), { label: String, pick: scrubTo });
const following = () => bench.live && $("#following input").checked;

/** The picture and its result are drawn together, so that an edge is never shown on another frame. */
const tryDraft = oneAtATime(async () => {
  if (bench.last === null) return showOutcome("No picture yet", "Waiting for the camera.", "blind");
  const number = $("#scrub").valueAsNumber;
  const picture = Object.assign(new Image(), { src: `${base}/pictures/${number}` });
  const decoded = picture.decode().then(() => true, () => false);
  const { scaled, missing } = draft;
  let refusal;
  try {
    trial = missing || viewer ? null : await send("POST", `${base}/pictures/${number}/trial`, draft.body);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    [trial, refusal] = [null, error.message];
  }
  if (await decoded) stage.showPicture(picture, trial?.lines ?? {});
  if (following() && bench.loading) showOutcome("No picture from the camera", "This is the last that it sent.", "blind");
  else if (trial) showTrial(trial, scaled);
  else if (refusal) showRefusal(refusal);
  else showOutcome("No result yet", viewer ? "Only an editor can try settings." : `${missing}.`);
  $("#save").disabled = !(trial && scaled);
  $("#centred").disabled = trial?.measurement.edge_px == null;
  trend.mark({ ink: number });
});

async function runRecording() {
  if (bench.live || bench.loading || draft.missing || !draft.scaled) return;
  const asked = settling;
  say($("#run p"), "Measuring the whole recording…");
  // A refusal also shows as the picture's result.
  const run = await send("POST", `${base}/run`, draft.body).catch(() => ({ points: [], frames: {} }));
  if (asked !== settling) return;
  await tryDraft();
  $("#run").className = "";
  trend.show(run.points, trial?.axis, bench.first, Math.max(bench.last, 1), Infinity);
  const statuses = Object.entries(run.frames).map(([reason, frames]) => `${reason}: ${count(frames, "frame")}`);
  $("#run p").textContent = $("#run p").title = statuses.join(" · ");
}

function changed() {
  for (const part of $$("[data-scale]")) part.hidden = part.dataset.scale !== draft.scale;
  for (const button of $$("[data-tool]")) {
    button.ariaPressed = button.dataset.tool === stage.tool;
    button.classList.toggle("chosen", button.dataset.tool === draft.scale);
  }
  $("#keep").hidden = $("#uncentred").hidden = draft.centredPx === null;
  if (savedBody !== keptPart()) say($("#saved"), "Not saved yet");
  stage.draw();
  tryDraft();
  clearTimeout(settling);
  settling = setTimeout(runRecording, SETTLE_MS);
}

function keptPart() {
  return JSON.stringify({ ...draft.body, centred_px: null });
}

function useTool(tool) {
  stage.tool = tool;
  if (["roll", "points", "known"].includes(tool)) draft.scale = tool;
  say($("#hint"), tool ? $(`[data-tool=${tool}]`).dataset.hint : "Drag a region's corner to size it, or its name to move it.");
  changed();
}

function nextTool() {
  if (stage.tool === "roll") return $("#steps").diameter_mm.focus();
  if (stage.tool === "edge_roi" && !draft.region("reference_roi")) return useTool("reference_roi");
  useTool(draft.scaled ? null : draft.scale);
}

function scrubTo(number) {
  $("#following input").checked = false;
  $("#scrub").value = number;
  showPlace();
  tryDraft();
}

function showPlace() {
  const place = `Frame ${$("#scrub").value} of ${bench.last ?? 0}${bench.loading ? ", reading…" : ""}`;
  say($("#frame"), !bench.live ? place : following() ? "The newest picture" : "Paused");
}

function showBench(now) {
  if (!now) return;
  const before = bench;
  bench = now;
  Object.assign($("#scrub"), { min: now.first ?? 0, max: now.last ?? 0 });
  if (following()) $("#scrub").value = now.last;
  showPlace();
  $("#signals").hidden = !now.live && !now.columns;
  if (now.columns) draft.offerColumns(now.columns);
  if (now.log_name) say($("#log-name"), now.log_name);
  if (now.loading !== before.loading || (before.last === null && now.last !== null)) changed();
  else if (following()) tryDraft();
}

for (const button of $$("[data-tool]")) button.onclick = () => useTool(button.dataset.tool);
for (const row of $$("[data-region]")) {
  $(".remove", row).onclick = () => {
    draft.setRegion(row.dataset.region, null);
    changed();
  };
}
$("#steps").oninput = ({ target }) => target.type === "file" || changed();
$("#steps").onsubmit = (event) => event.preventDefault();
$("#scrub").oninput = ({ target }) => scrubTo(target.value);
$("#centred").onclick = async () => {
  draft.centredPx = await send("POST", `${base}/pictures/${$("#scrub").value}/setpoint`, draft.body);
  changed();
};
$("#uncentred").onclick = () => {
  draft.centredPx = null;
  changed();
};
$("#log-file").onchange = async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  await send("PUT", `${base}/signals/file?${new URLSearchParams({ name: file.name })}`, file);
  changed();
};
$("#save").onclick = async () => {
  const body = keptPart();
  const saved = await send("PUT", base, draft.body);
  savedBody = body;
  say($("#saved"), `✓ Saved as ${saved.path}`);
  say($("#toml"), saved.toml);
  $("#show-toml").hidden = false;
  if (bench.live) notify("Saved. The camera now measures with these settings.");
};
$("#show-toml").onclick = () => $("dialog").showModal();
addEventListener("beforeunload", (event) => savedBody !== keptPart() && !draft.missing && !viewer && event.preventDefault());

if (bench.live) {
  const tab = (name) => el("a", { href: `?${new URLSearchParams({ camera: name })}`, "aria-current": name === camera ? "page" : null }, name);
  $("#cameras").append(...cameras.map(tab));
  $("#signals").className = "live";
}
$("#following").hidden = $("#from-plc").hidden = !bench.live;
$("#log").hidden = $("#run").hidden = bench.live;
$("#steps").inert = viewer;
if (bench.strip) savedBody = keptPart();
showBench(bench);
useTool(bench.strip ? null : "edge_roi");
if (bench.live) watch((options) => get(base, { newest: following() }, options), 200, showBench);
else repeat(async () => showBench(await get(base)), 300);
