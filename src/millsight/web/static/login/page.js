import { $, address, say } from "../dom.js";
import { send } from "../server.js";
import { capital } from "../words.js";

$("#login").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await send("POST", "/api/session", Object.fromEntries(new FormData(event.target)));
  } catch (refusal) {
    return say($("#refusal"), `✖ ${capital(refusal.message)}`);
  }
  // Only ever on to a page of this server.
  const next = address.get("next");
  location.assign(location.origin + (next?.startsWith("/") ? next : "/"));
};
