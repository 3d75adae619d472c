// The picture area: the live view or a chosen file, the palm's outline, and one line of advice.

import { Camera } from "./camera.js";
import { byId, element, setText } from "./dom.js";

const LOOK_EVERY_MS = { hand: 200, empty: 400, trouble: 2000 };

const stage = byId("stage");
const camera = new Camera(byId("video"));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let watching = null;

export const isLive = () => camera.isOpen;

export function advise(text, tone = "") {
  setText(byId("advice"), text);
  stage.dataset.tone = tone;
}

export function outline({ roi, size } = {}) {
  if (size) byId("overlay").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  byId("outline").setAttribute("points", roi?.join(" ") ?? "");
}

/** A slot for each picture that the shutter wants, if that is several. */
export function showTaken(shutter) {
  const slot = (_, index) => {
    const shot = shutter.taken[index];
    return element("li", {}, shot ? element("img", { src: shot.preview, alt: `Picture ${index + 1}` }) : index + 1);
  };
  const slots = Array.from({ length: shutter?.wanted > 1 ? shutter.wanted : 0 }, slot);
  const list = byId("taken");
  const unchanged = slots.length === list.children.length && slots.every((one, n) => one.isEqualNode(list.children[n]));
  if (!unchanged) list.replaceChildren(...slots);
}

function show(mode, { mirrored = false } = {}) {
  watching = null;
  stage.dataset.mode = mode;
  stage.classList.toggle("mirrored", mirrored);
  byId("camera").textContent = mode === "live" ? "Stop camera" : "Start camera";
  byId("camera-switch").hidden = true;
  byId("camera-problem").textContent = "";
  URL.revokeObjectURL(byId("still").src);
  outline();
  advise("");
}

export function showNothing(reason = "") {
  camera.close();
  show("idle");
  byId("camera-problem").textContent = reason;
}

export function showFile(file) {
  camera.close();
  show("still");
  byId("still").src = URL.createObjectURL(file);
}

/** Browsers cannot show every kind of file that the service reads. Its crop then stands in. */
export function annotateFile(inspection) {
  const still = byId("still");
  if (!still.complete || still.naturalWidth) outline(inspection);
  else if (inspection.preview) still.src = inspection.preview;
}

/** Open the camera and hand its frames to `look`, one at a time. `look` resolves to whether it saw a hand. */
export async function showCamera(look, { next = false } = {}) {
  watching = null;
  try {
    await camera.open(next && (await camera.nextDevice()));
  } catch (error) {
    return showNothing(error.name === "AbortError" ? "" : error.message);
  }
  if (!camera.isOpen) return;
  show("live", { mirrored: camera.facesUser });
  watch(look);
  byId("camera-switch").hidden = (await camera.devices()).length < 2;
}

async function watch(look) {
  const turn = (watching = Symbol());
  while (watching === turn) {
    if (!camera.isOpen) return showNothing("The camera was disconnected.");
    const started = performance.now();
    let interval = LOOK_EVERY_MS.empty;
    try {
      const frame = !document.hidden && (await camera.frame());
      if (frame && (await look(frame))) interval = LOOK_EVERY_MS.hand;
    } catch (error) {
      if (watching !== turn) return;
      outline();
      advise(error.message, "warn");
      interval = LOOK_EVERY_MS.trouble;
    }
    await pause(started + interval - performance.now());
  }
}
