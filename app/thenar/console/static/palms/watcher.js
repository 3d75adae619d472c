// Watching the camera: it follows each showing of a hand, sends one burst for it, and says what the screen should show.
//
// A verdict is held by its showing, and is on screen only while a recent frame shows that same palm. Place and timing
// cannot tell one hand from the next, so every look is compared with the palm itself. Nothing has to remember to clear
// a verdict: when the hand, the camera or the service goes, nothing renews it.

import { upload } from "../api.js";
import { inWords, PICTURE_ADVICE } from "../refusals.js";
import { Recorder } from "./recorder.js";
import { Showing } from "./showing.js";
import { VERDICT_STAYS_MS } from "./verdict.js";

const LOOKS_UNTIL_GONE = 3; // without a hand; fewer may be the finder blinking
const LOOK_HOLDS_MS = 3000; // for how long a frame may speak for what is in view
const LOOK_EVERY_MS = { hand: 200, empty: 300, trouble: 2000 };

const WAITING = { prompt: "One moment…" };
const CLOSE = { prompt: "Close your hand, then open it.", gesture: "open" };

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const showsHand = ({ code }) => code !== "no_hand" && code !== "wrong_capture"; // a wall may look like a ready crop

class Watcher {
  #options;
  #recorder;
  #showing = null;
  #emptyLooks = 0;
  #send;
  #lapse;

  constructor(options) {
    this.#options = options;
    this.#send = options.send;
    this.#recorder = new Recorder(options.video, options.signal);
  }

  async run() {
    this.#show(WAITING);
    while (!this.#options.signal.aborted) {
      const frame = await this.#recorder.next();
      try {
        const look = await this.#look(frame);
        await pause(frame.at + LOOK_EVERY_MS[showsHand(look) ? "hand" : "empty"] - performance.now());
      } catch (error) {
        if (this.#options.signal.aborted) return;
        this.#showing?.add({ frame }, { fit: false });
        this.#show({ prompt: inWords(error), tone: "warn" });
        await pause(LOOK_EVERY_MS.trouble);
      }
    }
  }

  #ask(path, ...pictures) {
    const { gallery, signal } = this.#options;
    const parts = pictures.map((picture) => ["image", picture]);
    return upload(path, { gallery: gallery.name }, parts, { signal });
  }

  async #look(frame) {
    const look = { frame, ...(await this.#ask("inspect", frame.picture)) };
    await this.#follow(look);
    const showing = this.#showing;
    showing?.add(look, { fit: this.#isFit(look) });
    this.#show({ look, ...this.#sceneOf(look) });
    if (this.#send && showing?.progress === 1 && !showing.answer) await this.#sendBurst(showing);
    return look;
  }

  #isFit(look) {
    return this.#options.wanted.toEnrol ? look.usable && look.fit_to_enroll : look.usable;
  }

  /** Decide which showing this look belongs to. */
  async #follow(look) {
    const { wanted } = this.#options;
    this.#emptyLooks = showsHand(look) ? 0 : this.#emptyLooks + 1;
    if (this.#emptyLooks >= LOOKS_UNTIL_GONE) this.#showing = null;
    else if (look.code === "hand_closed") this.#showing = new Showing(wanted, look.frame.number);
    else if (look.usable && !(await this.#continuesShowing(look))) this.#showing = new Showing(wanted);
  }

  async #continuesShowing(look) {
    if (!this.#showing) return false;
    const { reference, answer } = this.#showing;
    if (!reference || !(this.#send || answer)) return true; // nothing is known of it yet, or nothing depends on it
    const { score } = await this.#ask("compare", reference.frame.picture, look.frame.picture);
    return this.#showing.accepts(look, score);
  }

  async #sendBurst(showing) {
    const send = this.#send;
    if (this.#options.once) this.#send = null;
    this.#show(WAITING);
    const frames = await this.#recorder.between(...showing.burst);
    this.#options.signal.throwIfAborted();
    const verdict = await send(frames.map((picture) => ["frame", picture]));
    showing.answer = { verdict, at: performance.now() }; // the next look shows it, if the hand is still the same
  }

  #sceneOf(look) {
    const { wanted, unarmedPrompt } = this.#options;
    const answer = this.#showing?.answer;
    if (look.usable && answer && performance.now() - answer.at < VERDICT_STAYS_MS) return { verdict: answer.verdict };
    if (!this.#send && (this.#isFit(look) || !showsHand(look))) return { prompt: unarmedPrompt };
    if (!showsHand(look)) {
      if (wanted.living) return { prompt: "Show a closed hand, then open it.", gesture: "open" };
      return { prompt: "Show your open palm to the camera." };
    }
    if (answer) return wanted.living ? CLOSE : { prompt: "Take your hand away for the next try." };
    if (this.#send && wanted.living) {
      if (look.code === "hand_closed") return { prompt: "Now open your hand.", tone: "ready", gesture: "open" };
      if (look.usable && this.#showing.mustClose) return CLOSE;
    }
    if (!look.usable) return { prompt: PICTURE_ADVICE[look.code] ?? look.advice, tone: "warn" };
    if (!this.#isFit(look)) return { prompt: "The lines are too faint to enrol. Try more light.", tone: "warn" };
    const hand = wanted.toEnrol && look.hand ? `your ${look.hand} hand ` : "";
    return { prompt: `Hold ${hand}still…`, tone: "ready", progress: this.#showing.progress };
  }

  /** A scene that rests on a look lapses with it. */
  #show(scene) {
    const { show, signal } = this.#options;
    if (signal.aborted) return;
    clearTimeout(this.#lapse);
    const left = scene.look ? scene.look.frame.at + LOOK_HOLDS_MS - performance.now() : Infinity;
    show(left > 0 ? scene : { prompt: "The service is slow to answer…", tone: "warn" });
    if (left > 0 && scene.look) this.#lapse = setTimeout(() => this.#show(WAITING), left);
  }
}

/**
 * Watch `video` until `signal` ends it.
 *
 * - `wanted` is {frames, living, toEnrol}: how many frames of the open palm make a burst, whether it must begin with a
 *   closed hand, and whether they must be fit to enrol.
 * - `send(pictures)` resolves to a verdict. It is called for every showing, or `once`. When there is none to call, the
 *   screen says `unarmedPrompt`.
 * - `show(scene)` draws {look, prompt, tone, progress, gesture, verdict}, in place of the scene before.
 */
export function watch(options) {
  new Watcher(options).run();
}
