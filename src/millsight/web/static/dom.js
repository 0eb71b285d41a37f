// Building and changing the page. Text only ever enters as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** An element. An attribute that is a function is a listener, and `style` is an object. */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, { style = {}, ...attributes }, children) {
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** Show `text`, or hide the element if there is none. */
export function say(element, text) {
  element.hidden = !text;
  if (element.textContent !== (text || "")) element.textContent = text || "";
}

const drawnFrom = new WeakMap();

/** Rebuild only when `data` has changed: a button replaced under the pointer would lose its click. */
export function redraw(element, data, build) {
  const json = JSON.stringify(data);
  if (drawnFrom.get(element) !== json) element.replaceChildren(...[build(data)].flat());
  drawnFrom.set(element, json);
}

/** `columns` maps each heading to a cell's contents, or to [contents, class]. `choose` makes rows clickable. */
export function table(columns, rows, { choose, chosen } = {}) {
  const cells = Object.entries(columns).map(([heading, cell]) => [heading, ...[cell].flat()]);
  const row = (item) =>
    el(
      "tr",
      choose && {
        tabindex: 0,
        "aria-current": chosen(item),
        click: () => choose(item),
        keydown: (event) => event.key === "Enter" && choose(item),
      },
      cells.map(([, cell, kind]) => el("td", { class: kind }, cell(item))),
    );
  const headings = cells.map(([heading, , kind]) => el("th", { class: kind }, heading));
  return el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, rows.map(row)));
}

/** Follow the pointer from `down` until it is let go. `end` learns whether it was dragged or only clicked. */
export function drag(down, move, end) {
  const listening = new AbortController();
  const options = { signal: listening.signal };
  let dragged = false;
  const moved = (event) => {
    dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 5;
    if (dragged) move(event);
  };
  const released = (event) => {
    listening.abort();
    end(dragged, event);
  };
  addEventListener("pointermove", moved, options);
  addEventListener("pointerup", released, options);
  addEventListener("pointercancel", () => listening.abort(), options);
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const remPx = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

/** A value in the page's address, so that a view can be bookmarked or sent on. */
export const address = {
  get: (name) => new URLSearchParams(location.search).get(name),
  set(name, value) {
    const url = new URL(location);
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
    history.replaceState(null, "", url);
  },
};
