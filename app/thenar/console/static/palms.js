// The page on which palms are shown: it feeds the chosen task with pictures from the camera or from files.

import { upload } from "./api.js";
import { byId, guarded } from "./dom.js";
import { chooseFiles, offerFiles, onFiles } from "./files.js";
import { explain } from "./refusals.js";
import { Shutter } from "./shutter.js";
import * as stage from "./stage.js";
import { clearVerdict, showVerdict } from "./verdict.js";

const REST_MS = 2000; // between automatic tries; keeps an unattended camera far below a key's limit on misses
const OUTLINE_KEEPS_RESULT_MS = 3000;
const CARD_KEEPS_RESULT_MS = 10000;

let page = null; // {task, gallery, isAdmin}
let attempt = null; // {shutter, files, result}; answers that arrive after it was replaced are dropped
let restUntil = 0;

const takesCamera = ({ capture, bands }) => capture === "hand" && bands.length === 0;
const showsHand = ({ code }) => code !== "no_hand" && code !== "wrong_capture"; // a wall may look like a ready crop
const runsUnasked = () => !page.task.needsUser;
const resultAge = () => performance.now() - (attempt.result?.at ?? -Infinity);
const askForUser = () => `Enter the user id and press ${page.task.start}.`;
const inspect = (pictures) => upload("inspect", { gallery: page.gallery.name }, pictures);

export function openPalms({ task, gallery, isAdmin }) {
  if (task !== page?.task) byId("user").value = "";
  page = { task, gallery, isAdmin };
  byId("task-title").textContent = task.title;
  byId("task-lead").textContent = takesCamera(gallery) ? task.lead : "This gallery takes its pictures from files.";
  byId("task-start").textContent = task.start;
  byId("user-field").hidden = byId("user").disabled = !task.needsUser;
  byId("palms").classList.toggle("files-only", !takesCamera(gallery));
  offerFiles(gallery, task);
  if (!takesCamera(gallery) || !stage.isLive()) stage.showNothing();
  begin({ shutter: runsUnasked() ? new Shutter(1) : null });
}

export function closePalms() {
  stage.showNothing();
  begin({});
}

function begin(next) {
  attempt = next;
  clearVerdict();
  stage.showTaken(next.shutter);
}

async function useCamera({ armed }) {
  begin({ shutter: armed ? new Shutter(page.task.pictures) : null });
  if (!stage.isLive()) await stage.showCamera(look);
}

async function look(frame) {
  const asked = attempt;
  if (page.task.admits && resultAge() > CARD_KEEPS_RESULT_MS) clearVerdict();
  const shot = { frame, ...(await inspect([["image", frame]])) };
  if (asked !== attempt || !stage.isLive()) return false;
  const { shutter } = attempt;
  const ready = shutter && !shutter.waiting && performance.now() >= restUntil;
  const prompt = ready || shutter?.waiting ? shutter.see(shot) : null;
  if (ready && showsHand(shot)) clearVerdict();
  stage.outline(shot);
  stage.showTaken(shutter);
  stage.advise(...adviceOn(shot, prompt));
  if (shutter?.done) {
    attempt.shutter = runsUnasked() ? new Shutter(1, { afterHandLeaves: true }) : null;
    restUntil = performance.now() + REST_MS;
    await send(shutter.taken.map((taken) => ["image", taken.frame]));
  }
  return showsHand(shot);
}

/** The line on the live view, and its tone. */
function adviceOn(shot, prompt) {
  const { shutter, result } = attempt;
  if (!showsHand(shot)) return ["Show your open palm to the camera."];
  if (resultAge() < OUTLINE_KEEPS_RESULT_MS && (!shutter || shutter.waiting)) return [result.label, result.tone];
  if (shutter?.waiting) return ["Take your hand away for the next try."];
  if (!shot.usable) return [shot.advice, "warn"];
  return [shutter ? (prompt ?? "One moment…") : askForUser(), "ready"];
}

async function useFiles(files) {
  stage.showFile(files[0][1]);
  begin({ files });
  if (!byId("task").reportValidity()) return stage.advise(askForUser());
  const asked = attempt;
  stage.advise("One moment…");
  await send(files);
  const inspection = await inspect(files.slice(0, 1)).catch(() => ({})); // only the outline depends on it
  if (asked === attempt) stage.annotateFile(inspection);
}

async function send(pictures, flags) {
  const asked = attempt;
  const resend = (more) => send(pictures, more);
  const request = { ...page, user: byId("user").value.trim(), pictures, flags, resend };
  const verdict = await page.task.run(request).catch((error) => {
    if (runsUnasked() && error.retryAfter) restUntil = performance.now() + 1000 * error.retryAfter;
    return explain(error, request);
  });
  if (asked !== attempt) return;
  if (verdict.tone === "good" || runsUnasked()) attempt.files = null; // else they can be sent again, for another id
  attempt.result = { ...verdict, at: performance.now() };
  stage.advise(verdict.label, verdict.tone);
  showVerdict(verdict);
}

onFiles(useFiles);
byId("task").onsubmit = guarded(() => {
  if (attempt.files) return useFiles(attempt.files);
  return takesCamera(page.gallery) ? useCamera({ armed: true }) : chooseFiles();
});
byId("user").oninput = () => begin({ files: attempt.files }); // frames taken for one id must not go to another
byId("camera").onclick = () => (stage.isLive() ? stage.showNothing() : useCamera({ armed: runsUnasked() }));
byId("camera-switch").onclick = () => stage.showCamera(look, { next: true });
