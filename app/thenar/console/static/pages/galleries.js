// The page Galleries.

import { addressOf } from "../address.js";
import { get, pathOf, post, remove } from "../api.js";
import { ask } from "../dialog.js";
import { element, field, hint, isolated, link, select, submitButton, textInput, title } from "../dom.js";
import { Listing, paged, rowButton } from "../listing.js";
import { action, announce } from "../notice.js";
import { GALLERY_NAME_RULE, inWords, Refusal } from "../refusals.js";
import { counted } from "../words.js";

const CAPTURES = { hand: "whole hands", roi: "ready crops" };
const METHODS = ["hog-sgf", "haar-hog-bsif"];

function consequences({ users, keys }) {
  const ended = ({ name, id, role }) => element("li", {}, isolated(name ?? id), ` (${role})`);
  return [
    hint(`This erases its ${counted(users, "user")} for good.`),
    hint(keys.length ? "These keys stop working:" : "No key is tied to it."),
    keys.length > 0 && element("ul", {}, keys.map(ended)),
  ];
}

/** The service erases no more than the dialog told of. If users came meanwhile, the question is put again. */
async function deleteGallery(name, signal, news = null) {
  const path = pathOf("galleries", name);
  const gallery = await get(path, {}, signal);
  let changed = null;
  async function run() {
    try {
      await remove(path, { users: gallery.users });
      announce(`The gallery ${name} is erased.`);
    } catch (error) {
      if (error.code !== "gallery_changed") throw error;
      changed = error;
    }
  }
  const body = [news && element("p", { className: "problem" }, news), consequences(gallery)];
  await ask({ question: `Delete the gallery ${name}?`, body, verb: "Delete", danger: true, run, signal });
  if (changed) await deleteGallery(name, signal, inWords(changed));
}

function creationForm(onCreated) {
  const name = textInput({ required: true });
  const capture = select(Object.entries(CAPTURES));
  const method = select(METHODS.map((each) => [each, each]));
  const bands = textInput({ placeholder: "green, nir" });
  const fields = [
    field("Name", name),
    field("Pictures", capture),
    field("Method", method),
    field("Bands, if several", bands),
  ];
  const form = element("form", { className: "row fields" }, fields, submitButton("Create gallery"));
  form.onsubmit = action(async () => {
    const kind = { capture: capture.value, method: method.value, bands: bands.value.match(/[^\s,]+/g) };
    const created = await post("galleries", { name: name.value.trim(), ...kind }).catch((error) => {
      throw error.problem.field === "name" ? new Refusal(GALLERY_NAME_RULE) : error;
    });
    form.reset();
    announce(`The gallery ${created.name} is ready.`);
    await onCreated();
  });
  return form;
}

export function galleriesPage({ signal }) {
  const list = new Listing({
    source: paged("galleries"),
    columns: {
      Gallery: ({ name }) => link(addressOf("users", { gallery: name }), name),
      Users: ({ users }) => users.toLocaleString("en"),
      Pictures: ({ capture, bands }) => [CAPTURES[capture], ...bands].join(", "),
      Method: ({ method }) => method,
      Events: ({ keep_events_days: days }) => (days ? `kept ${counted(days, "day")}` : "off"),
    },
    actions: ({ name }) => rowButton("Delete", name, () => deleteGallery(name, signal).finally(() => list.refresh())),
    signal,
  });
  list.show({}, "There is no gallery.");
  const lead = hint("A gallery is a separate set of people. Palms are only ever searched within one.");
  return [title("Galleries"), lead, creationForm(() => list.refresh()), list.node];
}
