// Pictures from files, chosen or dropped. They are handed on as pairs of a part's name and its file.

import { byId, element, guarded } from "./dom.js";

const pickers = () => [...byId("pickers").querySelectorAll("input")];
let deliver;

export function onFiles(handler) {
  deliver = handler;
}

/** One picker, or one for each of the gallery's bands. */
export function offerFiles({ bands }, task) {
  const picker = (name, label) => {
    const input = element("input", { type: "file", name, multiple: task.pictures > 1, className: "unseen" });
    input.onchange = guarded(collect);
    return element("label", { className: "button" }, label, input);
  };
  const plain = () => [picker("image", task.pictures > 1 ? "Choose files" : "Choose a file")];
  const banded = () => bands.map((band) => picker(`image.${band}`, `Choose ${band}`));
  byId("pickers").replaceChildren(...(bands.length ? banded() : plain()));
}

const firstEmpty = () => pickers().find((input) => input.files.length === 0);

export const chooseFiles = () => firstEmpty().click();

async function collect() {
  const pictures = pickers().flatMap((input) => [...input.files].map((file) => [input.name, file]));
  const complete = !firstEmpty();
  for (const input of pickers()) {
    if (complete) input.value = ""; // so that the same file can be chosen again
    input.parentElement.classList.toggle("chosen", input.files.length > 0);
  }
  if (complete) await deliver(pictures);
}

// The whole window takes drops: a file that missed a smaller target would be opened in place of the console.
ondragover = (event) => {
  event.preventDefault();
  byId("stage").classList.add("dropping");
};
ondragleave = () => byId("stage").classList.remove("dropping");
ondrop = guarded(async (event) => {
  event.preventDefault();
  ondragleave();
  const { files } = event.dataTransfer;
  if (byId("palms").hidden || files.length === 0) return;
  if (pickers().length > 1)
    throw new Error("This gallery has several bands. Choose each band's files with its button.");
  if (files.length > 1 && !pickers()[0].multiple) throw new Error("Drop one picture at a time.");
  await deliver([...files].map((file) => ["image", file]));
});
