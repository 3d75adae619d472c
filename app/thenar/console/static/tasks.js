// Identify, verify and enrol: what each asks for, what it sends, and how its answer reads.
// The result of a task that `admits` soon leaves the live view, so that it is not taken for the next person's.

import { upload } from "./api.js";
import { counted, isolated } from "./dom.js";
import { odds } from "./verdict.js";

const identify = {
  title: "Who is this?",
  lead: "Hold an open palm towards the camera. The picture is taken for you.",
  start: "Identify",
  role: "match",
  pictures: 1,
  admits: true,
  async run({ gallery, pictures }) {
    const answer = await upload("identify", { gallery: gallery.name }, pictures);
    if (!answer.match) {
      const text = `Nobody in this gallery reaches the threshold of ${answer.threshold.toFixed(2)}.`;
      return { tone: "bad", label: "No match", headline: "Nobody", text };
    }
    const text = `A stranger scores this ${odds(answer.score)}.`;
    return { tone: "good", label: "Recognised", headline: isolated(answer.user_id), text, scored: answer };
  },
};

const verify = {
  title: "Is it really them?",
  lead: "Say who this should be, then show the palm. Each press is one attempt.",
  start: "Verify",
  role: "match",
  pictures: 1,
  admits: true,
  needsUser: true,
  async run({ gallery, user, pictures }) {
    const answer = await upload("verify", { gallery: gallery.name, user_id: user }, pictures);
    const name = isolated(answer.user_id);
    if (!answer.match) {
      const text = `A match needs a score that a stranger reaches ${odds(answer.threshold)}.`;
      return { tone: "bad", label: "No match", headline: ["Not ", name], text, scored: answer };
    }
    const text = `A stranger scores this ${odds(answer.score)}.`;
    return { tone: "good", label: "Verified", headline: name, text, scored: answer };
  },
};

const enrol = {
  title: "Enrol a palm",
  lead: "Three pictures of one hand. Move it a little after each.",
  start: "Enrol",
  role: "enroll",
  pictures: 3,
  needsUser: true,
  async run({ gallery, user, pictures, flags }) {
    const answer = await upload("enroll", { gallery: gallery.name, user_id: user, ...flags }, pictures);
    const text = `${counted(answer.samples, "sample")} stored. Show the same hand to be recognised.`;
    const offers = { "Try it now": () => (location.hash = "identify") };
    return { tone: "good", label: "Enrolled", headline: isolated(answer.user_id), text, offers };
  },
};

export const TASKS = { identify, verify, enrol };
