// The door view: the whole screen, read from a step away, with nobody there to press anything.

import { addressOf } from "../address.js";
import { box, button, element, hint, isolated, link, title, update } from "../dom.js";
import { action } from "../notice.js";
import { camera, takesCamera } from "../palms/camera.js";
import { FRAMES_TO_RECOGNISE, identify } from "../palms/recognition.js";
import { progressBar, Stage } from "../palms/stage.js";
import { MARKS } from "../palms/verdict.js";
import { watch } from "../palms/watcher.js";
import { inWords } from "../refusals.js";

const RETRY_CAMERA_MS = 3000;

/** What passers-by may read: no score, and none of the user's attributes. */
function lines({ tone, headline, text, suspended }) {
  if (tone === "good") return ["Welcome", isolated(headline)];
  if (tone === "warn") return [headline, text];
  return suspended ? ["No entry", "Please ask at the desk."] : ["Not recognised", "Close your hand to try again."];
}

/** Browsers give up the lock whenever the page is hidden, and may refuse it. */
function keepScreenOn(signal) {
  let lock;
  const request = async () => {
    lock = await navigator.wakeLock?.request("screen").catch(() => null);
    if (signal.aborted) lock?.release();
  };
  document.addEventListener("visibilitychange", request, { signal });
  signal.addEventListener("abort", () => lock?.release());
  request();
}

function fullScreenButton(signal) {
  const enter = action(() => document.documentElement.requestFullscreen());
  signal.addEventListener("abort", () => document.fullscreenElement && document.exitFullscreen());
  return document.fullscreenEnabled && button("Full screen", enter, { className: "quiet enlarge" });
}

export function doorPage({ gallery, identity, signal }) {
  if (!takesCamera(gallery)) {
    camera.close();
    return [title("This gallery has no door"), hint("A door needs a gallery of whole hands, without bands.")];
  }
  const stage = new Stage();
  const progress = progressBar();
  const mark = element("span", { className: "mark", ariaHidden: "true" });
  const [headline, detail] = [element("h1", { tabIndex: -1 }), element("p")];
  const gesture = box(
    "gesture",
    ["fist", "palm"].map((name) => element("img", { src: `console/${name}.svg`, alt: "" })),
  );
  const sign = element("div", { className: "sign", role: "status" }, gesture, mark, headline, detail);
  const leave = link(addressOf("identify", { gallery: gallery.name }), "Leave");
  const caution = identity.role !== "match" && "Passers-by can use this key. Give the door its own.";
  const corner = box("corner", element("small", {}, caution), fullScreenButton(signal), leave);
  const node = box("door", box("viewer", stage.node, progress.node), sign, corner);

  function show({ look, prompt, tone = "", gesture: wanted = "", progress: part, verdict }) {
    const [first, second] = verdict ? lines(verdict) : [prompt];
    stage.outline(look);
    progress.show(part);
    Object.assign(node.dataset, { tone: verdict?.tone ?? tone, gesture: wanted });
    node.classList.toggle("answered", Boolean(verdict));
    update(mark, verdict && MARKS[verdict.tone]);
    update(headline, first);
    update(detail, second);
  }

  let watching = new AbortController();

  function trouble(prompt) {
    watching.abort();
    stage.showInvitation();
    show({ prompt, tone: "warn" });
    setTimeout(start, RETRY_CAMERA_MS);
  }

  async function start() {
    if (signal.aborted) return;
    try {
      if (!camera.isOpen) await camera.open();
    } catch (error) {
      return error.name === "AbortError" || trouble(inWords(error));
    }
    watching = new AbortController();
    const ended = AbortSignal.any([signal, watching.signal]);
    stage.showCamera();
    watch({
      video: stage.video,
      gallery,
      wanted: { frames: FRAMES_TO_RECOGNISE, living: true },
      send: (pictures) => identify({ gallery, pictures, flags: { live: true }, signal: ended }),
      show,
      signal: ended,
    });
  }

  camera.addEventListener("lost", () => trouble("The camera was disconnected."), { signal });
  keepScreenOn(signal);
  show({ prompt: "Starting the camera…" });
  start();
  return node;
}
