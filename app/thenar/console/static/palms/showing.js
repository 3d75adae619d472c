// One showing of one hand: from when it comes into view until it leaves, closes, or proves to be another hand.
// A look is an answer of /inspect, together with the `frame` that it is about.

const LONGEST_BURST = 48; // frames, the service's limit
const FRAMES_OF_FIST = 4; // sent from before the last look at a closed hand, which may have begun to open
const FRAMES_TO_UNFOLD = 12; // after that look; until its skin lies flat, a palm may not match itself
const SAME_PALM_SCORE = 0.3; // a poor frame of the same palm still reaches this, and another palm once in 1,000 tries
const SETTLED_SCORE = 0.5;
const STEADY_WITHIN = 0.2; // sides of the palm's outline, from one look to the next

function distance(roi, other) {
  const between = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
  return roi.reduce((sum, corner, index) => sum + between(corner, other[index]), 0) / 4 / between(roi[0], roi[1]);
}

export class Showing {
  /** The latest look at the palm before it was sent, which later looks are compared with. */
  reference = null;
  /** What the service said of it: {verdict, at}. A showing is sent once. */
  answer = null;
  #wanted;
  #closedAt;
  #settled = false;
  #steady = []; // the latest looks, all fit to send

  /** `wanted` is {frames, living}. `closedAt` is the number of the last frame in which this hand was closed, if any. */
  constructor(wanted, closedAt = null) {
    this.#wanted = wanted;
    this.#closedAt = closedAt;
  }

  /** Whether a look, which scored this against the reference, is still of this showing. */
  accepts(look, score) {
    this.#settled ||= score >= SETTLED_SCORE;
    if (score >= SAME_PALM_SCORE) return true;
    this.#steady = [];
    const justOpened = this.#closedAt !== null && look.frame.number - this.#closedAt <= FRAMES_TO_UNFOLD;
    return justOpened && !this.#settled && !this.answer;
  }

  add(look, { fit }) {
    if (this.answer) return;
    if (look.usable) this.reference = look;
    const moved = fit && this.#steady.length > 0 && distance(this.#steady.at(-1).roi, look.roi) > STEADY_WITHIN;
    if (!fit || moved) this.#steady = [];
    if (fit) this.#steady.push(look);
    // An opening is of no use once the palm's frames no longer fit into one burst with it.
    const palmFrom = (this.#steady[0] ?? look).frame.number;
    if (this.#closedAt !== null && palmFrom + this.#wanted.frames - this.#fistFrom > LONGEST_BURST)
      this.#closedAt = null;
  }

  get #fistFrom() {
    return this.#closedAt - FRAMES_OF_FIST;
  }

  get mustClose() {
    return this.#wanted.living && this.#closedAt === null;
  }

  /** From 0 to 1: how much of the burst has been filmed. */
  get progress() {
    if (this.#steady.length === 0 || this.mustClose) return 0;
    const filmed = this.#steady.at(-1).frame.number - this.#steady[0].frame.number + 1;
    return Math.min(filmed / this.#wanted.frames, 1);
  }

  /** The numbers of the burst's first and last frames. */
  get burst() {
    const palmFrom = this.#steady[0].frame.number;
    return [this.#wanted.living ? this.#fistFrom : palmFrom, palmFrom + this.#wanted.frames - 1];
  }
}
