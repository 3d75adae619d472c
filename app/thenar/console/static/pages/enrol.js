// The page Enrol. A request is {user, pictures, flags}, fixed when it is first sent: what its outcome offers can only
// send those pictures for that id.

import { goTo } from "../address.js";
import { ApiError, upload } from "../api.js";
import { ask } from "../dialog.js";
import { checkbox, hint, isolated, tickable, userIdInput } from "../dom.js";
import { announce } from "../notice.js";
import { Desk } from "../palms/desk.js";
import { inWords } from "../refusals.js";
import { counted } from "../words.js";

const FRAMES_TO_ENROL = 20; // two or three seconds

const areFiles = (pictures) => pictures[0][0] !== "frame";

/** The name of the file that an error blames, if it does. */
function culprit(pictures, { image }) {
  return pictures.filter(([part]) => part === pictures[0][0])[image]?.[1].name;
}

function stored({ samples, palms }) {
  const sides = palms.map(({ hand }) => hand).filter(Boolean);
  const of = palms.length > 1 ? " of both hands" : sides.length ? ` of the ${sides[0]} hand` : "";
  return `${counted(samples, "sample")}${of}`;
}

export function enrolPage(page) {
  const { gallery, identity, parameters, signal } = page;
  const isAdmin = identity.role === "admin";
  const user = userIdInput(parameters.id);
  const otherHand = checkbox({ checked: parameters.hand === "other" });
  user.oninput = () => (otherHand.checked = false); // a tick is about one person
  const desk = new Desk(page, {
    heading: "Enrol a palm",
    lead: "Hold one open palm towards the camera for a few seconds.",
    verb: "Enrol",
    wanted: { frames: FRAMES_TO_ENROL, toEnrol: true },
    user,
    options: tickable("This is their second hand", otherHand),
    save: (pictures) =>
      save({ user: user.value.trim(), pictures, flags: otherHand.checked ? { other_hand: true } : {} }),
  });

  function save(request) {
    const fields = { gallery: gallery.name, user_id: request.user, ...request.flags };
    return desk.save(() =>
      upload("enroll", fields, request.pictures, { changes: true }).then(
        (answer) => accepted(request, answer),
        (error) => refused(request, error),
      ),
    );
  }

  /** An offer to send the request's pictures again with other flags. Those that can do harm ask first. */
  function offer(request, verb, flags, consequence) {
    const question = [`${verb} for `, isolated(request.user), "?"];
    const agreed = () => ask({ question, body: hint(consequence), verb, danger: flags.replace, signal });
    return { [verb]: async () => (!consequence || (await agreed())) && save({ ...request, flags }) };
  }

  const offerToAppend = (request) => offer(request, "Add these pictures", { append: true });

  const offerSecondHand = (request) =>
    offer(request, "Add a second hand", { other_hand: true }, "Whoever owns this hand will be admitted as this user.");

  const offerToReplace = (request) =>
    isAdmin &&
    offer(request, "Replace the palms", { replace: true }, "Only these pictures are kept. All others are erased.");

  function offerAnotherId({ pictures }) {
    const keep = () => {
      user.value = "";
      desk.hold(pictures);
      user.focus();
    };
    return areFiles(pictures) && { "Use another id": keep };
  }

  const offerUserPage = (id) => isAdmin && { "See this user": () => goTo("user", { gallery: gallery.name, id }) };

  function nextHand() {
    otherHand.checked = true;
    otherHand.focus();
    desk.rest();
    announce("Now their other hand: show it and press Enrol, or choose its files.");
  }

  function accepted(request, answer) {
    otherHand.checked = false;
    const headline = answer.user_id;
    if (answer.added === 0 && !request.flags.replace) {
      const text = `These pictures were stored before, and nothing has changed. This user has ${stored(answer)}.`;
      const offers = { ...offerToReplace(request), ...offerUserPage(headline) };
      return { tone: "warn", label: "Already stored", headline, text, offers };
    }
    const offers = {
      "Try it now": () => goTo("identify", { gallery: gallery.name }),
      ...(answer.palms.length < 2 && { "Enrol the other hand": nextHand }),
    };
    return { tone: "good", label: "Enrolled", headline, text: `Stored: ${stored(answer)}.`, offers };
  }

  function refused(request, error) {
    if (!(error instanceof ApiError)) throw error;
    const name = isolated(request.user);
    const owner = error.problem.user_id;
    const particular = {
      user_exists: () => ({
        headline: "That id is taken",
        text: [name, " is already enrolled."],
        offers: {
          ...offerToAppend(request),
          ...offerSecondHand(request),
          ...offerToReplace(request),
          ...offerAnotherId(request),
        },
      }),
      palm_mismatch: () => ({
        headline: "Another palm",
        text: ["This is not a palm that ", name, " has enrolled."],
        offers: { ...offerSecondHand(request), ...offerToReplace(request), ...offerAnotherId(request) },
      }),
      same_palm: () => ({ headline: "The same hand", offers: offerToAppend(request) }),
      too_many_palms: () => ({ headline: "A third palm", offers: { ...offerUserPage(request.user) } }),
      too_many_samples: () => ({ headline: "Too many pictures", offers: { ...offerToReplace(request) } }),
      palm_already_enrolled: () => ({
        headline: "Someone else's palm",
        text: ["This palm is already enrolled for ", isolated(owner ?? "another user"), "."],
        offers: { ...(owner && offerUserPage(owner)) },
      }),
      outcome_unknown: () => ({
        label: "No answer",
        headline: request.user,
        text: "The pictures may or may not have been stored. Sending them again is safe.",
        offers: offer(request, "Send again", request.flags),
      }),
    };
    const headline = culprit(request.pictures, error.problem) ?? "Try again";
    return { tone: "warn", label: "Not enrolled", headline, text: inWords(error), ...particular[error.code]?.() };
  }

  return desk.node;
}
