// Signing in, and showing the page that the address names.

import { ADMIN_PAGES } from "./admin.js";
import { get, key } from "./api.js";
import { byId, element, guarded } from "./dom.js";
import { closePalms, openPalms } from "./palms.js";
import { TASKS } from "./tasks.js";

const ROLES = ["match", "enroll", "admin"];
const REFUSED = "That key is not valid. It may be mistyped, or it has been revoked.";
const KEY_TEXT = /^[ -~]+$/; // what a header can carry

let identity = null;

function allows(page) {
  if (Object.hasOwn(TASKS, page)) return ROLES.indexOf(identity.role) >= ROLES.indexOf(TASKS[page].role);
  const spansGalleries = page !== "users";
  return Object.hasOwn(ADMIN_PAGES, page) && identity.role === "admin" && !(spansGalleries && identity.gallery);
}

function reveal(id) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== id;
}

async function showPage() {
  if (!identity) return;
  const page = allows(location.hash.slice(1)) ? location.hash.slice(1) : "identify";
  for (const link of byId("pages").children) {
    link.hidden = !allows(link.hash.slice(1));
    link.ariaCurrent = link.hash === `#${page}` ? "page" : null;
  }
  const gallery = identity.galleries.find(({ name }) => name === byId("gallery").value);
  if (page in TASKS && gallery) {
    reveal("palms");
    return openPalms({ task: TASKS[page], gallery, isAdmin: identity.role === "admin" });
  }
  closePalms();
  const needsGallery = page in TASKS || page === "users";
  reveal(needsGallery && !gallery ? "no-gallery" : `${page}-page`);
  if (gallery || !needsGallery) await ADMIN_PAGES[page]({ gallery, identity });
}

async function loadIdentity() {
  identity = await get("whoami");
  const names = identity.galleries.map(({ name }) => name);
  const chosen = [sessionStorage.getItem("thenar-gallery"), "default"].find((name) => names.includes(name));
  byId("gallery").replaceChildren(...names.map((name) => element("option", { selected: name === chosen }, name)));
}

/** Only admins may ask. */
async function nobodyIsEnrolled() {
  const gallery = byId("gallery").value;
  return allows("users") && gallery && (await get("users", { gallery, limit: 1 })).items.length === 0;
}

async function enter() {
  await loadIdentity();
  if (!location.hash && (await nobodyIsEnrolled())) history.replaceState(null, "", "#enrol");
  byId("key").value = "";
  byId("pages").hidden = byId("account").hidden = false;
  await showPage();
}

/** Reloading drops all that the page has shown. */
function signOut() {
  key.forget();
  location.reload();
}

byId("sign-in-form").onsubmit = guarded(async () => {
  const text = byId("key").value.trim();
  byId("key-problem").textContent = KEY_TEXT.test(text) ? "" : REFUSED;
  if (!KEY_TEXT.test(text)) return;
  key.set(text);
  await enter().catch(unlessRefused);
});

function unlessRefused(error) {
  if (error.status !== 401) throw error;
  key.forget();
  byId("key-problem").textContent = REFUSED;
}

byId("sign-out").onclick = signOut;
byId("gallery").onchange = guarded(({ target }) => {
  sessionStorage.setItem("thenar-gallery", target.value);
  return showPage();
});
addEventListener("hashchange", guarded(showPage));
addEventListener("galleries-changed", guarded(loadIdentity));
addEventListener("key-refused", () => identity && location.reload()); // the next load finds the key refused, and says so

if (key.get()) await guarded(() => enter().catch(unlessRefused))();
if (!identity) {
  reveal("sign-in");
  byId("key").focus();
}
