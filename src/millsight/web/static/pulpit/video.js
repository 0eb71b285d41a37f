// The camera's picture with the edge that was found in it. A picture that is not live is not shown.

import { $, colour } from "../dom.js";
import { LIVE_MS, briefly, path, repeat, request } from "../server.js";

export function playVideo(cameraName) {
  const canvas = $("#video canvas");
  let takenAt = -Infinity;
  repeat(async () => {
    if (!cameraName()) return;
    const askedAt = performance.now();
    const response = await request(path`/strips/${cameraName()}/picture`, briefly());
    const { age_s, lines } = JSON.parse(response.headers.get("X-Picture"));
    draw(canvas, await createImageBitmap(await response.blob()), lines);
    takenAt = askedAt - 1000 * age_s;
  }, 90);
  setInterval(() => {
    canvas.hidden = performance.now() - takenAt > LIVE_MS;
    $("#no-video").hidden = !canvas.hidden;
  }, 50);
}

function draw(canvas, picture, lines) {
  Object.assign(canvas, { width: picture.width, height: picture.height });
  const context = canvas.getContext("2d");
  const penPx = Math.max(picture.height / 180, 1.5);
  context.drawImage(picture, 0, 0);
  picture.close();
  context.translate(0.5, 0.5); // Pixel centres are whole numbers.
  for (const [name, ends] of Object.entries(lines)) {
    context.setLineDash(name === "setpoint" ? [5 * penPx, 3 * penPx] : []);
    for (const [strokeStyle, lineWidth] of [["#000", 1.6 * penPx], [colour(name), penPx]]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke(new Path2D(`M ${ends.flat().join(" ")}`));
    }
  }
}
