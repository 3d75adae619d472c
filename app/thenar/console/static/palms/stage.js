// The picture area: the live view or a chosen file, and the palm's outline on it.

import { box, element, fill } from "../dom.js";
import { camera } from "./camera.js";

const SVG = "http://www.w3.org/2000/svg";

export class Stage {
  video = element("video", { muted: true, playsInline: true, autoplay: true, ariaLabel: "Camera view" });
  #picture = box("picture");
  #overlay = document.createElementNS(SVG, "svg");
  #outline = this.#overlay.appendChild(document.createElementNS(SVG, "polygon"));
  #still = null;

  constructor() {
    this.#overlay.ariaHidden = "true";
    this.node = box("stage", this.#picture);
  }

  #show(...children) {
    if (this.#still) URL.revokeObjectURL(this.#still.src);
    this.#still = null;
    this.#picture.classList.remove("mirrored");
    this.outline();
    fill(this.#picture, children, this.#overlay);
  }

  showInvitation(...words) {
    this.#show(box("invitation", element("img", { src: "console/palm.svg", alt: "" }), element("p", {}, words)));
  }

  showCamera() {
    if (this.video.isConnected && this.video.srcObject === camera.stream) return;
    this.#show(this.video);
    this.#picture.classList.toggle("mirrored", camera.facesUser);
    this.video.srcObject = camera.stream;
  }

  showFile(file) {
    const still = element("img", { src: URL.createObjectURL(file), alt: "" });
    this.#show(still);
    this.#still = still;
  }

  /** Browsers cannot show every kind of file that the service reads. Its crop then stands in. */
  annotateFile(inspection) {
    if (!this.#still.complete || this.#still.naturalWidth) this.outline(inspection);
    else if (inspection.preview) this.#still.src = inspection.preview;
  }

  /** Takes an answer of /inspect, or nothing. */
  outline({ roi, size } = {}) {
    if (size) this.#overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    this.#outline.setAttribute("points", roi?.join(" ") ?? "");
  }
}

/** How much of a burst has been filmed. Its `show` takes 0 to 1. */
export function progressBar() {
  const node = element("div", { className: "progress", ariaHidden: "true" });
  return { node, show: (part = 0) => node.style.setProperty("--part", part) };
}
