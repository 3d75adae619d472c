// Refusals in the console's words, where the API's would speak of fields that the page does not show.

import { confirmed, isolated } from "./dom.js";

/** An offer that sends the same pictures again with `flags`, once the admin has agreed to the consequence. */
const afterAsking = ({ user, resend }, verb, consequence, flags) => ({
  async [verb]() {
    if (await confirmed({ question: [`${verb} for `, isolated(user), "?"], consequence, verb })) await resend(flags);
  },
});

const EXPLANATIONS = {
  no_hand: () => ({ text: "No hand was found. Show one open hand, palm to the camera." }),
  wrong_capture: ({ gallery }) => ({
    text:
      gallery.capture === "hand"
        ? "This gallery takes pictures of whole hands. For ready crops, choose or create another."
        : "This gallery takes ready crops. For pictures of whole hands, choose or create another.",
  }),
  unknown_user: ({ user }) => ({ headline: "Unknown id", text: [isolated(user), " is not enrolled in this gallery."] }),
  too_many_attempts: () => ({ headline: "Too many attempts" }),
  palm_already_enrolled: (_, { owner }) => ({
    headline: "Already enrolled",
    text: ["This palm belongs to ", isolated(owner ?? "another user"), "."],
  }),
  user_exists(request) {
    const consequence = "The samples that are stored now are erased.";
    const replace = request.isAdmin && afterAsking(request, "Replace the palm", consequence, { replace: true });
    const offers = { "Add these pictures": () => request.resend({ append: true }), ...replace };
    return { headline: "That id is taken", text: [isolated(request.user), " is already enrolled."], offers };
  },
  palm_mismatch(request) {
    const consequence = "Whoever owns this hand will be admitted as this user.";
    const flags = { append: true, force: true };
    const offers = request.isAdmin ? afterAsking(request, "Add a second hand", consequence, flags) : {};
    const text = ["This is not the palm that ", isolated(request.user), " enrolled."];
    return { headline: "Another palm", text, offers };
  },
};

/** The verdict for a request that failed. Its headline names the file at fault, if there is one. */
export function explain(error, request) {
  const { pictures } = request;
  const culprit = pictures.filter(([part]) => part === pictures[0][0])[error.image]?.[1].name;
  const verdict = { tone: "warn", label: "Not done", headline: culprit ?? "Try again", text: error.message };
  return { ...verdict, ...EXPLANATIONS[error.code]?.(request, error) };
}
