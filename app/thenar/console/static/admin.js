// The pages for admins: users, galleries and keys.

import { create, remove } from "./api.js";
import { byId, counted, element, guarded } from "./dom.js";
import { listing, when } from "./listing.js";

let ownKeyId;

const galleriesChanged = () => dispatchEvent(new Event("galleries-changed"));
const fieldsOf = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

const loadUsers = listing(byId("user-list"), {
  path: "users",
  columns: {
    User: (user) => user.user_id,
    Samples: (user) => user.samples,
    Enrolled: (user) => when(user.created_at),
  },
  removal: {
    verb: "Delete",
    consequence: () => "All that is stored of this person's palm is erased for good.",
    run: (user) => remove("users", user.user_id, { gallery: user.gallery }),
  },
});

const loadGalleries = listing(byId("gallery-list"), {
  path: "galleries",
  columns: {
    Gallery: (gallery) => gallery.name,
    Users: (gallery) => gallery.users.toLocaleString("en"),
    Pictures: ({ capture, bands }) => [capture === "hand" ? "whole hands" : "ready crops", ...bands].join(", "),
    Method: (gallery) => gallery.method,
  },
  removal: {
    verb: "Delete",
    consequence: (gallery) =>
      `This erases its ${counted(gallery.users, "user")} for good, and ends the keys tied to it.`,
    run: (gallery) => remove("galleries", gallery.name).then(galleriesChanged),
  },
});

const loadKeys = listing(byId("key-list"), {
  path: "keys",
  columns: {
    Key: (key) => key.id,
    Role: (key) => (key.min_threshold === null ? key.role : `${key.role}, down to ${key.min_threshold}`),
    Gallery: (key) => key.gallery ?? "every gallery",
    Made: (key) => when(key.created_at),
  },
  removal: {
    verb: "Revoke",
    consequence: (key) => `${key.id === ownKeyId ? "You are signed in with it. " : ""}It stops working at once.`,
    run: (key) => remove("keys", key.id),
  },
});

function users({ gallery }) {
  const search = () => {
    const text = byId("search").value.trim();
    const whenEmpty = text ? "No user id contains that." : "Nobody is enrolled in this gallery yet.";
    return loadUsers({ gallery: gallery.name, search: text }, whenEmpty);
  };
  byId("search").oninput = guarded(search);
  return search();
}

function keys({ identity: { galleries, key_id } }) {
  ownKeyId = key_id;
  const option = (value, label = value) => element("option", { value }, label);
  byId("key-gallery").replaceChildren(option("", "every gallery"), ...galleries.map(({ name }) => option(name)));
  byId("new-key").hidden = true;
  byId("new-key-text").value = "";
  return loadKeys();
}

byId("gallery-form").onsubmit = guarded(async ({ target: form }) => {
  const fields = fieldsOf(form);
  await create("galleries", { ...fields, bands: fields.bands?.match(/[^\s,]+/g) ?? undefined });
  form.reset();
  galleriesChanged();
  await loadGalleries();
});

byId("key-form").onsubmit = guarded(async ({ target: form }) => {
  const { id, key } = await create("keys", fieldsOf(form));
  byId("new-key-id").textContent = id;
  byId("new-key-text").value = key;
  byId("new-key").hidden = false;
  byId("new-key-text").focus();
  byId("new-key-text").select();
  await loadKeys();
});

export const ADMIN_PAGES = { users, galleries: () => loadGalleries(), keys };
