import { $, el, say } from "../dom.js";
import { get, notify, oneAtATime, send, viewer } from "../server.js";
import { SHAPES, count, dateTime, fixed } from "../words.js";
import { Curves, at } from "./curves.js";

const curves = new Curves($("#curves .chart"));
/** Each has an element, and then a model's digest, a threshold and perhaps a curve. */
const cards = [{ element: $("#current") }, { element: $("#candidate") }];
const [current, candidate] = cards;
let models;
let withExported = null;

const nameOf = (digest) => `${models.known[digest].name} (${digest.slice(0, 8)})`;
const thresholdOf = (choice) => choice.threshold ?? models.thresholds[choice.digest];
const digests = () => cards.map((card) => card.digest).filter(Boolean);

async function load(other = null) {
  models = await get("/api/models");
  const { in_use, previous, known } = models;
  if (!in_use) return $("main").replaceChildren(el("p", { class: "empty" }, "This plant has no slab line."));
  Object.assign(current, { digest: in_use.digest, threshold: thresholdOf(in_use) });
  $("#in-use").replaceChildren(
    el("strong", {}, nameOf(in_use.digest)),
    ` at threshold ${fixed(current.threshold, 3)}`,
    el("br"),
    el("span", { class: "quiet" }, `Method ${known[in_use.digest].method}, added ${dateTime(known[in_use.digest].at_s)}`),
  );
  $("#roll-back").disabled = !previous;
  say($("#roll-back"), previous ? `Roll back to ${known[previous.digest].name} at ${fixed(thresholdOf(previous), 3)}` : "Roll back");
  const others = Object.keys(known).filter((digest) => digest !== in_use.digest).reverse();
  $("#others").replaceChildren(
    el("option", { value: "" }, others.length ? "Choose a model to compare…" : "None yet"),
    ...others.map((digest) => el("option", { value: digest }, nameOf(digest))),
  );
  $("#others").value = others.includes(other) ? other : "";
  await chooseOther();
}

async function chooseOther() {
  const digest = $("#others").value || null;
  Object.assign(candidate, { digest, threshold: models.thresholds[digest], curve: null });
  withExported = null;
  if (digest && !viewer) await send("POST", "/api/models/trials", { digests: digests() });
  await refresh();
}

const refresh = oneAtATime(async () => {
  const query = [...digests().map((digest) => ["digest", digest]), ["with_exported", withExported]];
  const standing = await get("/api/models/standing", query.filter(([, value]) => value !== null));
  for (const card of cards) card.curve = standing.curves[card.digest]?.slabs ? standing.curves[card.digest] : null;
  showBasis(standing);
  show();
  if (standing.waiting) setTimeout(refresh, 500);
});

function showBasis({ waiting, exported, with_exported: counted, problem }) {
  const { curve } = current;
  const basis = curve
    ? `${count(curve.slabs, "reviewed slab")} with ${count(curve.faults, "confirmed fault")}.`
    : waiting || exported
      ? "No slab counts yet."
      : candidate.digest
        ? "No reviewed slab has been inspected by both models. That needs its frames, and an editor to start it."
        : "There is nothing to count yet: review some slabs under Slabs.";
  const progress = waiting ? ` Inspecting stored slabs again: ${waiting} to go.` : "";
  say($("#basis"), basis + progress + (problem ? ` ${SHAPES.warning} Some could not be inspected again: ${problem}` : ""));
  $("#exported").hidden = !exported;
  $("#exported").className = counted ? "warning" : "";
  $("#exported input").checked = counted;
  const flattered = `${counted ? SHAPES.warning : ""} A model trained on them looks better here than it is.`;
  say($("#exported span"), `Count ${count(exported, "slab")} exported as labels. ${flattered}`);
}

function show() {
  for (const { element, digest, threshold, curve } of cards) {
    const result = curve && at(curve, threshold);
    const atLeast = threshold < curve?.exact_from ? "≥ " : "";
    $(".tuning", element).hidden = !digest;
    $(".use", element).disabled = !digest || (element === current.element && threshold === thresholdOf(models.in_use));
    $("input[type=range]", element).value = threshold;
    say($("output", element), fixed(threshold, 3));
    say($(".found", element), result ? `${atLeast}${result.found} of ${curve.faults}` : "–");
    say($(".false-alarms", element), atLeast + fixed(result?.perSlab, 2));
    say($(".incomplete", element), curve?.incomplete && `${SHAPES.blind} ${count(curve.incomplete, "slab")} not inspected in full`);
  }
  curves.show(cards);
}

for (const card of cards) {
  $("input[type=range]", card.element).oninput = ({ target }) => {
    card.threshold = target.valueAsNumber;
    show();
  };
  $(".use", card.element).onclick = async () => {
    const { digest, threshold } = card;
    await send("PUT", "/api/models/in-use", { digest, threshold: threshold === models.thresholds[digest] ? null : threshold });
    notify(`From the next slab: ${nameOf(digest)} at threshold ${fixed(threshold, 3)}.`);
    await load(card === current ? candidate.digest : current.digest);
  };
}
$("#roll-back").onclick = async () => {
  await send("POST", "/api/models/roll-back");
  notify(`Rolled back. From the next slab: ${nameOf(models.previous.digest)}.`);
  await load(current.digest);
};
$("#model-file").onchange = async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  const digest = await send("POST", `/api/models/file?${new URLSearchParams({ name: file.name })}`, file);
  if (digest === current.digest) notify("That is the model in use.");
  await load(digest);
};
$("#others").onchange = chooseOther;
$("#exported input").onchange = ({ target }) => {
  withExported = target.checked;
  refresh();
};
load();
