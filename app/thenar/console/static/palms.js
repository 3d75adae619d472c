// The page on which palms are shown: it feeds the chosen task with pictures from the camera or from files.

import { upload } from "./api.js";
import { byId, element, guarded } from "./dom.js";
import { chooseFiles, offerFiles, onFiles } from "./files.js";
import { Shutter } from "./shutter.js";
import * as stage from "./stage.js";
import { clearVerdict, showVerdict } from "./verdict.js";

const REST_AFTER_MISS_MS = 2000; // keeps an unattended camera far below a key's limit on misses

let visit = null; // {task, gallery, isAdmin}; answers that arrive after it has changed are dropped
let shutter = null; // present while pictures are wanted
let outcome = null; // of the hand that is still in view
let restUntil = 0;

const takesCamera = ({ capture, bands }) => capture === "hand" && !bands?.length;

export function openPalms({ task, gallery, isAdmin }) {
  if (task !== visit?.task) byId("user").value = "";
  visit = { task, gallery, isAdmin };
  byId("task-title").textContent = task.title;
  byId("task-lead").textContent = takesCamera(gallery) ? task.lead : "Choose or drop the pictures.";
  byId("task-start").textContent = task.start;
  byId("user-field").hidden = byId("user").disabled = !task.needsUser;
  byId("camera-on").disabled = !takesCamera(gallery);
  offerFiles(gallery, task);
  if (!takesCamera(gallery)) stage.showNothing("This gallery takes ready crops or several bands, so use files.");
  else if (!stage.isLive()) stage.showNothing();
  reset(task.needsUser ? null : new Shutter(1));
}

export function closePalms() {
  visit = null;
  stage.showNothing();
  reset(null);
}

function reset(nextShutter) {
  visit &&= { ...visit };
  shutter = nextShutter;
  outcome = null;
  clearVerdict();
  showTaken();
}

function showTaken() {
  const slot = (_, index) => {
    const shot = shutter.taken[index];
    return element("li", {}, shot ? element("img", { src: shot.preview, alt: `Picture ${index + 1}` }) : index + 1);
  };
  byId("taken").replaceChildren(...Array.from({ length: shutter?.wanted > 1 ? shutter.wanted : 0 }, slot));
}

async function look(frame) {
  const asked = visit;
  const shot = { frame, ...(await upload("inspect", { gallery: visit.gallery.name }, [["image", frame]])) };
  if (asked !== visit || !stage.isLive()) return false;
  const ready = shutter && !shutter.waiting && performance.now() >= restUntil;
  const takenBefore = shutter?.taken.length;
  const prompt = ready || shutter?.waiting ? shutter.see(shot) : null;
  if (shutter && !shutter.waiting) outcome = null;
  if (ready && shot.code !== "no_hand") clearVerdict(); // one person's result must not stand beside the next one's hand
  stage.outline(shot);
  stage.advise(...advice(shot, prompt));
  if (shutter?.taken.length !== takenBefore) showTaken();
  if (shutter?.done) {
    const pictures = shutter.taken.map((taken) => ["image", taken.frame]);
    shutter = visit.task.needsUser ? null : new Shutter(1, { afterHandLeaves: true });
    await send(pictures);
  }
  return shot.code !== "no_hand";
}

function advice(shot, prompt) {
  if (shot.code === "no_hand") return ["Show your open palm to the camera."];
  if (outcome) return [outcome.label, outcome.tone];
  if (!shot.usable) return [shot.advice, "warn"];
  if (!shutter) return [`Enter the user id and press ${visit.task.start}.`, "ready"];
  return [prompt ?? "One moment…", "ready"];
}

async function send(pictures, flags) {
  const asked = visit;
  const { task, gallery, isAdmin } = visit;
  const request = { gallery: gallery.name, user: byId("user").value.trim(), isAdmin, pictures, flags };
  const verdict = await task.run(request).catch((error) => {
    restUntil = performance.now() + 1000 * (error.retryAfter ?? 0);
    const offers = task.remedies?.(error, request, (more) => send(pictures, more));
    const culprit = pictures.filter(([part]) => part === pictures[0][0])[error.image]?.[1].name;
    return { tone: "warn", label: "Refused", headline: culprit ?? "Not done", text: error.message, offers };
  });
  if (asked !== visit) return;
  if (verdict.tone === "bad") restUntil = performance.now() + REST_AFTER_MISS_MS;
  outcome = verdict;
  stage.advise(verdict.label, verdict.tone);
  showVerdict(verdict);
}

byId("task").onsubmit = guarded(async () => {
  if (!takesCamera(visit.gallery)) return chooseFiles();
  reset(new Shutter(visit.task.pictures));
  if (!stage.isLive()) await stage.showCamera(look);
});

onFiles(async (pictures) => {
  if (!visit) return;
  reset(visit.task.needsUser ? null : new Shutter(1));
  if (!byId("task").reportValidity()) return;
  const asked = visit;
  stage.showFile(pictures[0][1]);
  stage.advise("One moment…");
  await send(pictures);
  const inspection = await upload("inspect", { gallery: asked.gallery.name }, pictures.slice(0, 1)).catch(() => ({}));
  if (asked === visit) stage.outline(inspection);
});

byId("user").oninput = () => reset(null); // pictures taken for one id must not go to another
byId("camera-on").onclick = () => stage.showCamera(look);
byId("camera-switch").onclick = () => stage.showCamera(look, { next: true });
byId("camera-off").onclick = () => stage.showNothing();
