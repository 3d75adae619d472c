// The webcam: opening it, taking frames, and saying why it cannot be had.

const WANTED = { width: { ideal: 1280 }, height: { ideal: 960 } };
const JPEG_QUALITY = 0.92;

const NEEDS_HTTPS = "Browsers offer the camera only over HTTPS or on localhost. Open this page that way, or use files.";
const REASONS = {
  NotAllowedError: "Access to the camera was refused. Allow it beside the address bar and try again, or use files.",
  NotFoundError: "No camera was found. Connect one and try again, or use files.",
  NotReadableError: "Another program is using the camera. Close it and try again, or use files.",
};

export class Camera {
  #video;
  #canvas = document.createElement("canvas");
  #openings = 0;

  constructor(video) {
    this.#video = video;
  }

  get #track() {
    return this.#video.srcObject?.getVideoTracks()[0];
  }

  get isOpen() {
    return this.#track?.readyState === "live";
  }

  get facesUser() {
    return this.#track?.getSettings().facingMode !== "environment";
  }

  async devices() {
    const devices = await navigator.mediaDevices.enumerateDevices();
    return devices.filter(({ kind }) => kind === "videoinput").map(({ deviceId }) => deviceId);
  }

  async nextDevice() {
    const devices = await this.devices();
    return devices[(devices.indexOf(this.#track?.getSettings().deviceId) + 1) % devices.length];
  }

  async open(device) {
    if (!isSecureContext) throw new Error(NEEDS_HTTPS);
    this.close();
    const opening = this.#openings;
    const video = { ...WANTED, ...(device ? { deviceId: { exact: device } } : { facingMode: "user" }) };
    const stream = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
      throw new Error(REASONS[error.name] ?? `The camera did not start (${error.name}). Try again, or use files.`);
    });
    if (opening !== this.#openings) return stream.getTracks().forEach((track) => track.stop()); // closed meanwhile
    this.#video.srcObject = stream;
    await this.#video.play();
  }

  close() {
    this.#openings += 1;
    this.#track?.stop();
    this.#video.srcObject = null;
  }

  /** The frame as the camera gave it. The preview is mirrored by CSS alone, which a canvas does not see. */
  frame() {
    Object.assign(this.#canvas, { width: this.#video.videoWidth, height: this.#video.videoHeight });
    this.#canvas.getContext("2d").drawImage(this.#video, 0, 0);
    return new Promise((resolve) => this.#canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
  }
}
