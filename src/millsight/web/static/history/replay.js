// An alarm's clip, played in step with a line on its trend.

import { $, say } from "../dom.js";
import { oneAtATime, path } from "../server.js";
import { fixed, offset } from "../words.js";

export class Replay {
  #clip = null;
  #timer = null;
  #trend;

  constructor(trend) {
    this.#trend = trend;
    $("#position").oninput = () => this.#move($("#position").valueAsNumber);
    $("#play").onclick = () => (this.#timer ? this.#pause() : this.#play());
  }

  /** `clip` is the API's replay of an alarm with its trend's `points`, or null. */
  show(clip) {
    this.#clip = clip?.clip_ms.length ? clip : null;
    this.#pause();
    $("#replay").hidden = !this.#clip;
    if (!this.#clip) return;
    $("#position").max = clip.clip_ms.length - 1;
    this.goTo(clip.alarm.at_s);
  }

  goTo(atS) {
    if (this.#clip) this.#move(this.#indexAt(1000 * atS));
  }

  #indexAt(timeMs) {
    return Math.max(this.#clip.clip_ms.findLastIndex((ms) => ms <= timeMs), 0);
  }

  #move(index) {
    this.#pause();
    $("#position").value = index;
    this.#draw();
  }

  #play() {
    const times = this.#clip.clip_ms;
    const fromMs = times[($("#position").valueAsNumber + 1) % times.length];
    const startedAt = performance.now();
    say($("#play"), "Pause");
    this.#timer = setInterval(() => {
      const index = this.#indexAt(fromMs + performance.now() - startedAt);
      if (index === times.length - 1) this.#pause();
      if (index === $("#position").valueAsNumber) return;
      $("#position").value = index;
      this.#draw();
    }, 30);
  }

  #pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    say($("#play"), "Play");
  }

  #draw = oneAtATime(async () => {
    if (!this.#clip) return;
    const { alarm, clip_ms, axis, points } = this.#clip;
    const timeMs = clip_ms[$("#position").valueAsNumber];
    const point = points.findLast(({ at_s }) => at_s <= timeMs / 1000 + 0.01 && at_s > timeMs / 1000 - 0.5);
    const sinceS = timeMs / 1000 - alarm.at_s;
    const value = point?.high_mm == null ? "no value" : offset(point.high_mm, axis?.operator_sign);
    $("#replay img").src = path`/alarms/${alarm.id}/clip/${timeMs}`;
    say($("#moment"), `${value} at ${sinceS >= 0.05 ? "+" : ""}${fixed(sinceS, 1)} s`);
    this.#trend.mark({ alarm: alarm.at_s, ink: timeMs / 1000 });
    await $("#replay img").decode().catch(() => {});
  });
}
