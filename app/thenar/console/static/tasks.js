// Identify, verify and enrol: what each asks for, what it sends, and how its answer reads.

import { upload } from "./api.js";
import { confirmed, counted, isolated } from "./dom.js";
import { odds } from "./verdict.js";

const identify = {
  title: "Who is this?",
  lead: "Hold an open palm towards the camera. The picture is taken for you.",
  start: "Identify",
  role: "match",
  pictures: 1,
  async run({ gallery, pictures }) {
    const answer = await upload("identify", { gallery }, pictures);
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
  needsUser: true,
  async run({ gallery, user, pictures }) {
    const answer = await upload("verify", { gallery, user_id: user }, pictures);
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
    const answer = await upload("enroll", { gallery, user_id: user, ...flags }, pictures);
    const text = `${counted(answer.samples, "sample")} stored. Show the same hand to be recognised.`;
    const offers = { "Try it now": () => (location.hash = "identify") };
    return { tone: "good", label: "Enrolled", headline: isolated(answer.user_id), text, offers };
  },

  /** Put a conflict into the console's words, with ways on that use the same pictures. `resend` takes the flags. */
  explain({ code, owner }, { user, isAdmin }, resend) {
    const afterAsking = (verb, consequence, flags) => ({
      async [verb]() {
        if (await confirmed({ question: [`${verb} for `, isolated(user), "?"], consequence, verb }))
          await resend(flags);
      },
    });
    if (code === "user_exists") {
      const replace = afterAsking("Replace the palm", "The samples that are stored now are erased.", { replace: true });
      const offers = { "Add these pictures": () => resend({ append: true }), ...(isAdmin && replace) };
      return { headline: "That id is taken", text: [isolated(user), " is already enrolled."], offers };
    }
    if (code === "palm_mismatch") {
      const consequence = "Whoever owns this hand will be admitted as this user.";
      const offers = isAdmin ? afterAsking("Add a second hand", consequence, { append: true, force: true }) : {};
      return { headline: "Another palm", text: ["This is not the palm that ", isolated(user), " enrolled."], offers };
    }
    if (code === "palm_already_enrolled") {
      return { headline: "Already enrolled", text: ["This palm belongs to ", isolated(owner ?? "another user"), "."] };
    }
  },
};

export const TASKS = { identify, verify, enrol };
