// Identifying and verifying: what is sent, and how the answer reads. Both resolve to a verdict, also when refused.

import { ApiError, upload } from "../api.js";
import { inWords } from "../refusals.js";
import { odds } from "../words.js";

export const FRAMES_TO_RECOGNISE = 8; // about a second

const SUSPENDED = {
  tone: "bad",
  label: "No entry",
  headline: "Suspended",
  text: "This palm belongs to a user who is suspended.",
  suspended: true,
};

function admitted(label, answer) {
  const text = `A stranger scores this ${odds(answer.score)}.`;
  return { tone: "good", label, headline: answer.user_id, text, scored: answer, attributes: answer.attributes };
}

function refused(error) {
  if (!(error instanceof ApiError)) throw error;
  const headline = { unknown_user: "Unknown id", too_many_attempts: "Too many attempts" }[error.code] ?? "Try again";
  return { tone: "warn", label: "Not checked", headline, text: inWords(error) };
}

export function identify({ gallery, pictures, flags, signal }) {
  return upload("identify", { gallery: gallery.name, ...flags }, pictures, { signal }).then((answer) => {
    if (answer.match) return admitted("Recognised", answer);
    if (answer.reason === "suspended") return SUSPENDED;
    const text = `Nobody in this gallery reaches the threshold of ${answer.threshold.toFixed(2)}.`;
    return { tone: "bad", label: "No match", headline: "Nobody", text };
  }, refused);
}

export function verify({ gallery, user, pictures, signal }) {
  return upload("verify", { gallery: gallery.name, user_id: user }, pictures, { signal }).then((answer) => {
    if (answer.match) return admitted("Verified", answer);
    if (answer.reason === "suspended") return SUSPENDED;
    const text = `A match needs a score that a stranger reaches ${odds(answer.threshold)}.`;
    return { tone: "bad", label: "No match", headline: `Not ${answer.user_id}`, text, scored: answer };
  }, refused);
}
