// The layout that Identify, Verify and Enrol share, with its camera and its files.
//
// A desk is in one state at a time: it waits, watches the camera, shows files, or saves. Each state has a signal, and
// entering the next ends it, with its requests, timers and verdict. So nothing of one try can show up in another.
// Only a save cannot be left before it has ended.

import { upload } from "../api.js";
import { box, button, element, field, fill, hint, isolated, submitButton, title, update } from "../dom.js";
import { action, announce, warn } from "../notice.js";
import { inWords } from "../refusals.js";
import { counted } from "../words.js";
import { camera, takesCamera } from "./camera.js";
import { filePickers } from "./files.js";
import { progressBar, Stage } from "./stage.js";
import { summaryOf, VERDICT_STAYS_MS, verdictCard } from "./verdict.js";
import { watch } from "./watcher.js";

const TIPS = [
  "Fingers apart, palm flat and facing the lens.",
  "Let the hand fill most of the picture.",
  "Have light on the palm, not behind it.",
];

export class Desk {
  #pending = null; // chosen files that have not been sent yet; sending uses them up
  #saving = false;
  #page;
  #task;
  #state = new AbortController();
  #stage = new Stage();
  #advice = element("p", { className: "advice", role: "status" });
  #progress = progressBar();
  #viewer = box("viewer", this.#stage.node, this.#progress.node, this.#advice);
  #result = element("div", { className: "result", ariaLive: "polite", tabIndex: -1 });
  #verdict = null;
  #outcome = null; // of the last save, which stays until the next state
  #cameraButton = button("Start camera", action(this.#toggleCamera.bind(this)));
  #switchButton = button("Switch camera", action(this.#switchCamera.bind(this)), { hidden: true });
  #pickers;
  #form;

  /**
   * `task` is {heading, lead, verb, wanted}, with:
   * - `check(pictures, signal)`, which resolves to a verdict, or `save(pictures)`, which calls this desk's `save`;
   * - `user`, an input for an id, and further `options`. A task that has an id makes one try for each press.
   */
  constructor(page, task) {
    this.#page = page;
    this.#task = task;
    const { gallery, identity, signal } = page;
    const deliver = (pictures) => this.#takeFiles(pictures);
    this.#pickers = !identity.live && filePickers({ gallery, multiple: Boolean(task.save), deliver, signal });
    const lead = takesCamera(gallery) ? task.lead : "This gallery takes its pictures from files.";
    const entry = box("row", task.user && field("User id", task.user), submitButton(task.verb));
    this.#form = element("form", { className: "task" }, title(task.heading), hint(lead), entry, task.options);
    this.#form.onsubmit = action(() => this.#start());
    this.#form.oninput = () => this.rest(); // what was filmed or said for one id must not pass to another
    const tips = element("ul", { className: "tips" }, ...TIPS.map((tip) => element("li", {}, tip)));
    const cameraButtons = takesCamera(gallery) && [this.#cameraButton, this.#switchButton];
    const controls = box("row controls", cameraButtons, this.#pickers.node);
    const results = box("results", this.#result, takesCamera(gallery) && tips);
    this.node = box("desk", this.#form, box("source", this.#viewer, controls), results);
    camera.addEventListener("lost", () => this.#saving || this.rest("The camera was disconnected."), { signal });
    signal.addEventListener("abort", () => this.#state.abort());
    if (!takesCamera(gallery)) camera.close();
    this.rest();
  }

  #enter() {
    this.#page.signal.throwIfAborted();
    this.#state.abort();
    this.#state = new AbortController();
    this.#outcome = null;
    this.#show({});
    update(this.#cameraButton, camera.isOpen ? "Stop camera" : "Start camera");
    this.#switchButton.hidden ||= !camera.isOpen;
    return this.#state.signal;
  }

  #show({ look, prompt = "", tone = "", progress, verdict = null }) {
    this.#stage.outline(look);
    this.#progress.show(progress);
    this.#viewer.dataset.tone = verdict?.tone ?? tone;
    update(this.#advice, verdict ? summaryOf(verdict) : prompt);
    const card = verdict ?? this.#outcome;
    if (card !== this.#verdict) fill(this.#result, card && verdictCard(card));
    this.#verdict = card;
  }

  get #unarmedPrompt() {
    const { user, verb } = this.#task;
    return user && (user.validity.valid ? `Press ${verb}.` : `Enter the user id and press ${verb}.`);
  }

  /** Wait for the next try, with whatever there is: the camera, files that are not sent yet, or nothing. */
  rest(problem) {
    if (this.#pending) return this.hold(this.#pending);
    if (camera.isOpen) return this.#watch({ armed: !this.#task.user });
    this.#enter();
    const ways = [this.#pickers && "drop pictures here", takesCamera(this.#page.gallery) && "start the camera"];
    const invitation = ways.filter(Boolean).join(", or ");
    this.#stage.showInvitation(invitation ? `To begin, ${invitation}.` : "This key needs a gallery of whole hands.");
    this.#show({ prompt: problem, tone: "warn" });
  }

  /** What a press of the task's button does. */
  async #start() {
    if (this.#pending) return void this.#sendFiles(this.#pending);
    if (!takesCamera(this.#page.gallery)) return this.#pickers.choose?.();
    if (camera.isOpen || (await this.#openCamera(() => camera.open()))) this.#watch({ armed: true });
  }

  /** Show files, and keep them until the task's button is pressed. */
  hold(pictures) {
    this.#showFiles(pictures);
    this.#pending = pictures;
    const files = pictures.length === 1 ? isolated(pictures[0][1].name) : counted(pictures.length, "file");
    this.#show({ prompt: ["Ready to send ", files, `. ${this.#unarmedPrompt}`] });
  }

  #showFiles(pictures) {
    camera.close();
    this.#pending = null;
    const signal = this.#enter();
    this.#stage.showFile(pictures[0][1]);
    return signal;
  }

  #takeFiles(pictures) {
    if (this.#saving) warn("Wait until these pictures are saved.");
    else if (this.#form.reportValidity()) this.#sendFiles(pictures);
    else this.hold(pictures);
  }

  async #sendFiles(pictures) {
    const signal = this.#showFiles(pictures);
    if (this.#task.save) return this.#task.save(pictures);
    this.#show({ prompt: "One moment…" });
    try {
      const verdict = await this.#task.check(pictures, signal);
      signal.throwIfAborted();
      this.#show({ verdict });
      const timer = setTimeout(() => this.rest(), VERDICT_STAYS_MS);
      signal.addEventListener("abort", () => clearTimeout(timer));
      const fields = { gallery: this.#page.gallery.name };
      const inspection = await upload("inspect", fields, pictures.slice(0, 1), { signal }).catch(() => ({}));
      if (!signal.aborted) this.#stage.annotateFile(inspection);
    } catch (error) {
      if (!signal.aborted) this.#show({ prompt: inWords(error), tone: "warn" });
    }
  }

  /** `work` resolves to a verdict, which is told even if the page has been left meanwhile. */
  async save(work) {
    this.#enter();
    this.#show({ prompt: "Saving…" });
    this.#lock(true);
    const outcome = await work().finally(() => this.#lock(false));
    if (this.#page.signal.aborted) {
      return (outcome.tone === "good" ? announce : warn)(summaryOf(outcome), ". ", outcome.text);
    }
    if (camera.isOpen) this.#watch({ armed: false });
    else this.#enter();
    this.#outcome = outcome;
    this.#show({ verdict: outcome });
    this.#result.focus({ preventScroll: true });
    this.#result.scrollIntoView({ block: "nearest" });
  }

  #lock(saving) {
    this.#saving = saving;
    for (const control of this.node.querySelectorAll("input, button")) control.disabled = saving;
  }

  #watch({ armed }) {
    const signal = this.#enter();
    const { gallery, identity } = this.#page;
    const { wanted, check, save, user } = this.#task;
    this.#stage.showCamera();
    watch({
      video: this.#stage.video,
      gallery,
      wanted: { ...wanted, living: identity.live },
      send: armed ? (pictures) => (save ?? check)(pictures, signal) : null,
      once: Boolean(user),
      unarmedPrompt: this.#unarmedPrompt,
      show: (scene) => this.#show(scene),
      signal,
    });
    camera.devices().then((devices) => (this.#switchButton.hidden = !camera.isOpen || devices.length < 2));
  }

  /** Resolves to whether the camera is open, with nothing else asked for while the browser sought permission. */
  async #openCamera(open) {
    this.#pending = null;
    const signal = this.#enter();
    try {
      await open();
    } catch (error) {
      if (!signal.aborted && error.name !== "AbortError") this.rest(inWords(error));
      return false;
    }
    if (this.#page.signal.aborted) camera.close();
    else if (signal.aborted) this.rest();
    return !signal.aborted;
  }

  async #toggleCamera() {
    if (camera.isOpen) camera.close();
    else if (!(await this.#openCamera(() => camera.open()))) return;
    this.rest();
  }

  async #switchCamera() {
    if (await this.#openCamera(() => camera.openNext())) this.rest();
  }
}
