// Asking for a key.

import { get, key } from "../api.js";
import { box, element, field, fill, hint, submitButton, title } from "../dom.js";
import { action } from "../notice.js";
import { Refusal } from "../refusals.js";

const KEY_TEXT = /^[ -~]+$/; // what a header can carry

export const REFUSED = "That key is not valid. It may be mistyped, or it has been revoked.";
const ONLY_MONITORS = "That is a monitor key. It reads /metrics, and cannot use the console.";

async function tryKey(text) {
  if (!KEY_TEXT.test(text)) throw new Refusal(REFUSED);
  key.set(text);
  try {
    await get("whoami");
  } catch (error) {
    key.forget();
    const words = { unauthorized: REFUSED, forbidden: ONLY_MONITORS }[error.code];
    throw words ? new Refusal(words) : error;
  }
}

export function signInPage({ problem, onSignedIn }) {
  const input = element("input", { type: "password", autocomplete: "current-password", required: true });
  const alert = element("p", { className: "problem", role: "alert" }, problem);
  const firstKey = hint(
    "First time here? The admin key was printed when the service first started, and by default is in ",
    element("code", {}, "~/.thenar/admin.key"),
    ". The console remembers it until you close this tab.",
  );
  const heading = title("Known by the palm of your hand");
  const form = element("form", {}, heading, field("Key", input), alert, submitButton("Sign in"), firstKey);
  form.onsubmit = action(
    () => tryKey(input.value.trim()).then(onSignedIn),
    (words) => fill(alert, words),
  );
  return box("card sign-in", box("emblem", element("img", { src: "console/palm.svg", alt: "" })), form);
}
