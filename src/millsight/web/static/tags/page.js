import { $, $$, el, redraw, say, table } from "../dom.js";
import { get, watch } from "../server.js";
import { problemLine } from "../words.js";

const CHANGED_MS = 3000;
const COLUMNS = {
  Block: (row) => row.block,
  Tag: (row) => row.tag,
  Direction: (row) => (row.direction === "in" ? "← from the PLC" : "→ to the PLC"),
  Value: [() => el("span"), "value number"],
  Unit: (row) => row.unit,
  Address: (row) => row.address,
  Meaning: [(row) => row.meaning, "text"],
};

const last = new Map();
const keyOf = (row) => `${row.block}.${row.tag} ${row.direction}`;

function text(value) {
  if (typeof value === "number" && !Number.isInteger(value)) return value.toFixed(2);
  return value == null ? "–" : typeof value === "boolean" ? (value ? "1 (on)" : "0 (off)") : String(value);
}

function show(answer) {
  if (!answer) return $$("td.value span").forEach((cell) => say(cell, "–"));
  const [tags, { problems }] = answer;
  const links = Object.entries(problems).filter(([part]) => part.startsWith("plc."));
  say($("#links"), problemLine(Object.fromEntries(links)));
  for (const row of tags) {
    const before = last.get(keyOf(row));
    if (!before || before.value !== row.value) last.set(keyOf(row), { value: row.value, at: before ? performance.now() : -Infinity });
  }
  const search = Object.fromEntries(new FormData($("#search")));
  const rows = tags.filter(
    (row) => `${row.block}.${row.tag}`.toLowerCase().includes(search.text.trim().toLowerCase()) && row.direction.includes(search.direction),
  );
  redraw($("#tags"), rows.map(keyOf), () => (rows.length ? table(COLUMNS, rows) : el("p", { class: "empty" }, "No tag matches.")));
  $$("td.value span").forEach((cell, index) => {
    cell.textContent = text(rows[index].value);
    cell.className = performance.now() - last.get(keyOf(rows[index])).at < CHANGED_MS ? "changed" : "";
  });
}

$("#search").onsubmit = (event) => event.preventDefault();
watch((options) => Promise.all([get("/api/tags", null, options), get("/api/state", null, options)]), 200, show);
