// The webcam: opening it, and saying why it cannot be had. It stays open from one page of palms to the next.

import { Refusal } from "../refusals.js";

const WANTED = { width: { ideal: 1280 }, height: { ideal: 960 } };

const NEEDS_HTTPS = "Browsers offer the camera only over HTTPS or on localhost. Open this page that way.";
const REASONS = {
  NotAllowedError: "Access to the camera was refused. Allow it beside the address bar.",
  NotFoundError: "No camera was found. Connect one.",
  NotReadableError: "Another program is using the camera. Close it.",
};

/** Sends the event `lost` when it is unplugged or taken away. */
class Camera extends EventTarget {
  stream = null;
  #openings = 0;

  get #track() {
    return this.stream?.getVideoTracks()[0];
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

  async openNext() {
    const devices = await this.devices();
    await this.open(devices[(devices.indexOf(this.#track?.getSettings().deviceId) + 1) % devices.length]);
  }

  async open(device) {
    if (!isSecureContext) throw new Refusal(NEEDS_HTTPS);
    this.close();
    const opening = this.#openings;
    const video = { ...WANTED, ...(device ? { deviceId: { exact: device } } : { facingMode: "user" }) };
    const stream = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
      throw new Refusal(REASONS[error.name] ?? `The camera did not start (${error.name}).`);
    });
    if (opening !== this.#openings) {
      for (const track of stream.getTracks()) track.stop();
      throw new DOMException("The camera was closed while it opened.", "AbortError");
    }
    this.stream = stream;
    this.#track.onended = () => this.dispatchEvent(new Event("lost"));
  }

  close() {
    this.#openings += 1;
    this.#track?.stop();
    this.stream = null;
  }
}

export const camera = new Camera();

export const takesCamera = ({ capture, bands }) => capture === "hand" && bands.length === 0;
