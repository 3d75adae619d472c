// The pages Identify and Verify.

import { userIdInput } from "../dom.js";
import { Desk } from "../palms/desk.js";
import { FRAMES_TO_RECOGNISE, identify, verify } from "../palms/recognition.js";

const wanted = { frames: FRAMES_TO_RECOGNISE };

export function identifyPage(page) {
  return new Desk(page, {
    heading: "Who is this?",
    lead: "Hold an open palm towards the camera. The pictures are taken for you.",
    verb: "Identify",
    wanted,
    check: (pictures, signal) => identify({ gallery: page.gallery, pictures, signal }),
  }).node;
}

export function verifyPage(page) {
  const user = userIdInput();
  return new Desk(page, {
    heading: "Is it really them?",
    lead: "Say who this should be, then show the palm. Each press is one attempt.",
    verb: "Verify",
    wanted,
    user,
    check: (pictures, signal) => verify({ gallery: page.gallery, user: user.value.trim(), pictures, signal }),
  }).node;
}
