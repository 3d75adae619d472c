// The last few seconds of the camera, as numbered JPEG frames. They are kept in memory only.

const FRAME_GAP_MS = 105; // at least; whatever the camera's own rate, this takes 5 to 10 frames a second
const FRAMES_KEPT = 96; // the longest burst, and as many again that pass while the service is asked about it
const LONGEST_SIDE = 960; // pixels
const JPEG_QUALITY = 0.92;

export class Recorder {
  #video;
  #signal;
  #canvas = document.createElement("canvas");
  #frames = [];
  #deliver = () => {};

  constructor(video, signal) {
    this.#video = video;
    this.#signal = signal;
    this.#awaitPicture();
  }

  /** The next frame: {number, at, picture}. A camera that has frozen, or a hidden tab, gives none. */
  async next() {
    const frame = await new Promise((resolve) => (this.#deliver = resolve));
    return { ...frame, picture: await frame.picture };
  }

  /** The pictures of the frames from `first` to `last`. */
  between(first, last) {
    const frames = this.#frames.filter(({ number }) => first <= number && number <= last);
    return Promise.all(frames.map(({ picture }) => picture));
  }

  #awaitPicture() {
    this.#video.requestVideoFrameCallback(() => {
      if (this.#signal.aborted) return;
      const { number, at } = this.#frames.at(-1) ?? { number: 0, at: -Infinity };
      if (performance.now() - at >= FRAME_GAP_MS) this.#take(number + 1);
      this.#awaitPicture();
    });
  }

  /** The preview is mirrored by CSS alone, which a canvas does not see. */
  #take(number) {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(1, LONGEST_SIDE / Math.max(videoWidth, videoHeight));
    const [width, height] = [Math.round(videoWidth * scale), Math.round(videoHeight * scale)];
    const context = Object.assign(this.#canvas, { width, height }).getContext("2d");
    context.imageSmoothingQuality = "high";
    context.drawImage(this.#video, 0, 0, width, height);
    const picture = new Promise((resolve) => this.#canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
    const frame = { number, at: performance.now(), picture };
    this.#frames = [...this.#frames, frame].slice(-FRAMES_KEPT);
    this.#deliver(frame);
  }
}
