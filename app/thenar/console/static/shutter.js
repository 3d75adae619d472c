// When to take the picture. Each inspected frame goes in; advice, and at last the chosen frames, come out.

// Distances are in sides of the palm square.
const STEADY_WITHIN = 0.08; // from one frame to the next
const NEW_POSE_FROM = 0.1; // well above the jitter of a hand held still
const GOOD_QUALITY = 0.7; // a sharp palm reaches this even on a cheap webcam
const FRAMES_WHEN_GOOD = 3;
const FRAMES_AT_MOST = 10; // a camera that is merely usable gets its turn too
const EMPTY_FRAMES = 3; // without a usable palm; fewer may be the finder blinking, not the hand leaving

function distance(roi, other) {
  const between = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
  return roi.reduce((sum, corner, index) => sum + between(corner, other[index]), 0) / 4 / between(roi[0], roi[1]);
}

export class Shutter {
  taken = [];
  #steady = [];
  #emptyFramesOwed;

  /** `afterHandLeaves` keeps a hand that stays in view from being tried again and again. */
  constructor(wanted, { afterHandLeaves = false } = {}) {
    this.wanted = wanted;
    this.#emptyFramesOwed = afterHandLeaves ? EMPTY_FRAMES : 0;
  }

  get waiting() {
    return this.#emptyFramesOwed > 0;
  }

  get done() {
    return this.taken.length === this.wanted;
  }

  /** `shot` is an answer of /inspect together with its `frame`. Returns what to tell the person, if anything. */
  see(shot) {
    if (this.waiting) {
      this.#emptyFramesOwed = shot.usable ? EMPTY_FRAMES : this.#emptyFramesOwed - 1;
      return null;
    }
    const repeated = shot.usable && this.taken.some(({ roi }) => distance(roi, shot.roi) < NEW_POSE_FROM);
    if (!shot.usable || repeated) {
      this.#steady = [];
      return repeated ? "Now move or turn your hand a little." : null;
    }
    if (this.#steady.length && distance(this.#steady.at(-1).roi, shot.roi) > STEADY_WITHIN) this.#steady = [];
    this.#steady.push(shot);
    const best = this.#steady.reduce((one, other) => (other.quality > one.quality ? other : one));
    const good = best.quality >= GOOD_QUALITY;
    if (this.#steady.length >= (good ? FRAMES_WHEN_GOOD : FRAMES_AT_MOST)) {
      this.taken.push(best);
      this.#steady = [];
    }
    return good ? "Hold still…" : "The lines are faint. Try more light, or another distance.";
  }
}
