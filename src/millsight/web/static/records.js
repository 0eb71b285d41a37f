// A list of stored records under a search form, newest first.

import { $, $$, address, el, table } from "./dom.js";
import { get, oneAtATime } from "./server.js";

const PAGE = 50;

export class Records {
  rows = [];
  #chosen = null;
  #more = false;
  #kind;
  #columns;
  #choose;

  /** `kind` names the API's list. The page has #search, #list and #csv. */
  constructor(kind, columns, choose) {
    [this.#kind, this.#columns, this.#choose] = [kind, columns, choose];
    const form = $("#search");
    for (const field of form.elements) field.value = address.get(field.name) ?? "";
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      address.set(target.name, target.value);
      this.refresh();
    };
  }

  refresh = oneAtATime(async () => {
    $("#csv").href = `/api/${this.#kind}.csv?${new URLSearchParams(this.#query)}`;
    this.rows = await this.#page({});
    this.#draw();
  });

  /** Fill the list, and choose the record with this id or else the newest. */
  async start(id) {
    if (id) this.#choose?.({ id });
    await this.refresh();
    if (!id && this.rows.length) this.#choose?.(this.rows[0]);
  }

  /** Mark a record as the chosen one, and bring its row up to date. */
  show(record) {
    const touched = [this.#chosen, record.id];
    this.#chosen = record.id;
    this.rows = this.rows.map((row) => (row.id === record.id ? record : row));
    const drawn = $$("#list tbody tr");
    this.rows.forEach((row, index) => touched.includes(row.id) && drawn[index].replaceWith($("tbody tr", this.#table([row]))));
  }

  get #query() {
    const given = [...new FormData($("#search"))].filter(([, value]) => value);
    const seconds = (text) => Math.max(new Date(text) / 1000, 0);
    return Object.fromEntries(given.map(([name, value]) => [name, name.endsWith("_s") ? seconds(value) : value]));
  }

  async #page(bounds) {
    const rows = await get(`/api/${this.#kind}`, { ...this.#query, ...bounds, limit: PAGE });
    this.#more = rows.length === PAGE;
    return rows;
  }

  async #older(button) {
    button.disabled = true;
    const shown = this.rows;
    // From the last row's own instant, which others may share.
    const older = await this.#page({ until_s: shown.at(-1).at_s + 1e-6 });
    if (shown === this.rows) this.rows = [...new Map([...shown, ...older].map((row) => [row.id, row])).values()];
    this.#draw();
  }

  #table(rows) {
    return table(this.#columns, rows, { choose: this.#choose, chosen: (row) => row.id === this.#chosen });
  }

  #draw() {
    const nothing = Object.keys(this.#query).length ? "Nothing matches." : `There are no ${this.#kind} yet.`;
    const older = el("button", { class: "more", click: () => this.#older(older) }, "Show older");
    $("#list").replaceChildren(
      this.rows.length ? this.#table(this.rows) : el("p", { class: "empty" }, nothing),
      this.#more ? older : "",
    );
  }
}
