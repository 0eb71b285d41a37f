// Talking to the server, and saying so when it does not answer.

import { $, say } from "./dom.js";

/** An answer older than this no longer counts as live. It leaves time to redraw within a second. */
export const LIVE_MS = 800;
const GIVE_UP_MS = 3000;
const NOTICE_MS = 8000;

export const viewer = document.documentElement.classList.contains("viewer");

export class Refusal extends Error {}

/** A path under /api whose inserted names stay one segment each: path`/slabs/${key}`. */
export const path = (parts, ...names) => `/api${String.raw(parts, ...names.map(encodeURIComponent))}`;

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal("No answer from the server");
  });
  if (response.status === 401 && location.pathname !== "/login") {
    location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `The server failed (${response.status})`);
}

export const briefly = () => ({ signal: AbortSignal.timeout(GIVE_UP_MS) });

export async function get(url, query, options) {
  return (await request(query ? `${url}?${new URLSearchParams(query)}` : url, options)).json();
}

export async function send(method, url, data) {
  const body = data instanceof Blob ? data : JSON.stringify(data);
  const response = await request(url, { method, body, headers: { "Content-Type": "application/json" } });
  return response.status === 204 ? null : response.json();
}

/** Run `work` again and again, one at a time, so that a slow browser simply asks less often. */
export async function repeat(work, everyMs) {
  for (;;) {
    const due = new Promise((resolve) => setTimeout(resolve, everyMs));
    await work().catch((error) => error instanceof Refusal || console.warn(error));
    await due;
  }
}

/** Keep `show` fed with fresh results of `ask`, and with null while there are none. */
export function watch(ask, everyMs, show) {
  let askedAt = performance.now();
  const fresh = (at) => performance.now() - at < LIVE_MS;
  repeat(async () => {
    const at = performance.now();
    const answer = await ask(briefly());
    if (!fresh(at)) return;
    show(answer);
    askedAt = at; // Only now: a page that cannot draw is as dead as one that cannot ask.
    $("#dead").hidden = true;
  }, everyMs);
  setInterval(() => {
    if (fresh(askedAt)) return;
    $("#dead").hidden = false;
    show(null);
  }, 50);
}

/** `work` as a function that never runs twice at once. Calls made meanwhile become one more run. */
export function oneAtATime(work) {
  let running = false;
  let again = false;
  return async function start() {
    again = running;
    if (running) return;
    running = true;
    try {
      await work();
    } finally {
      running = false;
      if (again) start();
    }
  };
}

let noticeTimer;

export function notify(text, failure = false) {
  say($("#notice"), failure ? `✖ ${text}` : text);
  $("#notice").className = failure ? "alarm" : "";
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => say($("#notice"), ""), NOTICE_MS);
}

addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message, true);
  if (event.reason instanceof Refusal) event.preventDefault();
});
$("#notice").onclick = () => say($("#notice"), "");
$("#log-out")?.addEventListener("click", async () => {
  await send("DELETE", "/api/session");
  location.assign("/login");
});
