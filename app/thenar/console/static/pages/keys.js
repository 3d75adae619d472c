// The page Keys.

import { getAll, pathOf, post, remove } from "../api.js";
import { ask, openDialog } from "../dialog.js";
import {
  badge,
  box,
  button,
  checkbox,
  element,
  field,
  fill,
  hint,
  isolated,
  select,
  submitButton,
  textInput,
  tickable,
  title,
} from "../dom.js";
import { Listing, rowButton } from "../listing.js";
import { action, announce } from "../notice.js";
import { folded, when } from "../words.js";

const ROLES = {
  match: "A door: identify and verify",
  enroll: "A desk: also enrol",
  admin: "An admin: everything",
  monitor: "A monitor: only metrics",
};
const EVERY_GALLERY = "every gallery";
const LONGEST_NAME = 128;

const nameOf = (key) => key.name ?? key.id;

/** The key cannot be had again, so only Done closes this: not Escape, and not leaving the page. */
function showOnce(created) {
  const text = element("textarea", { value: created.key, readOnly: true, rows: 2, className: "secret" });
  const copied = element("p", { className: "hint", role: "status" });
  async function copy() {
    text.select();
    const done = await navigator.clipboard?.writeText(created.key).then(
      () => true,
      () => false,
    );
    fill(copied, done ? "Copied." : "This browser does not let the page copy. The key is selected: copy it yourself.");
  }
  const buttons = box(
    "row",
    button("Done", () => dialog.close()),
    button("Copy", copy, { className: "primary" }),
  );
  const dialog = openDialog(
    isolated(nameOf(created)),
    field("Copy this key now. It is not shown again.", text),
    copied,
    buttons,
  );
  dialog.setAttribute("closedby", "none");
  dialog.oncancel = (event) => event.preventDefault();
  const hold = (event) => event.preventDefault();
  addEventListener("beforeunload", hold);
  dialog.addEventListener("close", () => removeEventListener("beforeunload", hold));
  text.select();
}

function creationForm({ identity, gallery }, onCreated) {
  const name = textInput({ required: true, pattern: ".*\\S.*", maxLength: LONGEST_NAME, placeholder: "Front door" });
  const role = select(Object.entries(ROLES));
  const choices = [...identity.galleries.map(({ name }) => [name, name]), ["", EVERY_GALLERY]];
  const scope = select(choices, gallery?.name);
  const live = checkbox({ checked: true });
  role.onchange = () => {
    live.checked = role.value === "match";
    live.disabled = scope.disabled = role.value === "monitor";
  };
  const fields = [
    field("Name", name),
    field("For", role),
    field("Valid for", scope),
    tickable("Only a living hand", live),
  ];
  const form = element("form", { className: "row fields" }, fields, submitButton("Create key"));
  form.onsubmit = action(async () => {
    const tie = !scope.disabled && scope.value ? scope.value : null;
    const created = await post("keys", { name: name.value.trim(), role: role.value, gallery: tie, live: live.checked });
    name.value = "";
    showOnce(created);
    await onCreated();
  });
  return form;
}

/** Keys are few, so they are all fetched, and searched here. */
async function foundKeys({ search }, signal) {
  const fits = ({ name, id, role, gallery }) => folded([name, id, role, gallery].join("\n")).includes(folded(search));
  const keys = await getAll("keys", {}, signal);
  return { items: keys.filter(fits).sort((one, other) => new Date(other.created_at) - new Date(one.created_at)) };
}

export function keysPage(page) {
  const { identity, signal } = page;
  const isOwn = (key) => key.id === identity.key_id;
  const search = textInput({ type: "search", oninput: show });
  const list = new Listing({
    source: foundKeys,
    columns: {
      Name: (key) => [isolated(key.name ?? "Unnamed"), isOwn(key) && [" ", badge("signed in")]],
      Id: (key) => element("code", {}, key.id),
      Role: ({ role, live, min_threshold: floor }) => [
        role,
        floor !== null && `, from ${floor}`,
        live && [" ", badge("live", "good")],
      ],
      Gallery: (key) => key.gallery ?? EVERY_GALLERY,
      Made: (key) => when(key.created_at),
    },
    actions: (key) => rowButton("Revoke", nameOf(key), () => revoke(key)),
    signal,
  });

  function show() {
    list.show({ search: search.value.trim() }, "No key fits that.");
  }

  async function revoke(key) {
    const what = `This ${key.role} key for ${key.gallery ?? EVERY_GALLERY} (${key.id}) stops working at once.`;
    await ask({
      question: ["Revoke ", isolated(nameOf(key)), "?"],
      body: hint(what, isOwn(key) && " You are signed in with it."),
      verb: "Revoke",
      danger: true,
      run: () => remove(pathOf("keys", key.id)).then(() => announce(isolated(nameOf(key)), " is revoked.")),
      signal,
    });
    await list.refresh();
  }

  show();
  const lead = hint("Give each door or program its own key, with the least role that it needs.");
  const filters = box("row fields", field("Search keys", search));
  return [title("Keys"), lead, creationForm(page, () => list.refresh()), filters, list.node];
}
