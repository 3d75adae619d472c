// Showing the page that the address names.
//
// A page is a function of {identity, gallery, parameters, signal} that builds its nodes afresh. Its gallery never
// changes. At each change of address the old page leaves the screen before anything is asked of the service, and its
// signal ends its requests, timers and dialogs. So what is on screen always belongs to the gallery in the header.

import { addressOf, currentAddress, goTo } from "./address.js";
import { get, key } from "./api.js";
import { button, byId, element, fill, hint, link, title } from "./dom.js";
import { clearWarning } from "./notice.js";
import { auditPage } from "./pages/audit.js";
import { doorPage } from "./pages/door.js";
import { enrolPage } from "./pages/enrol.js";
import { eventsPage } from "./pages/events.js";
import { galleriesPage } from "./pages/galleries.js";
import { keysPage } from "./pages/keys.js";
import { identifyPage, verifyPage } from "./pages/recognise.js";
import { REFUSED, signInPage } from "./pages/sign-in.js";
import { userPage } from "./pages/user.js";
import { usersPage } from "./pages/users.js";
import { camera } from "./palms/camera.js";
import { inWords } from "./refusals.js";

const ROLES = ["match", "enroll", "admin"];
const RETRY_MS = 5000;

const PAGES = {
  identify: { label: "Identify", build: identifyPage, role: "match", usesCamera: true },
  verify: { label: "Verify", build: verifyPage, role: "match", usesCamera: true },
  enrol: { label: "Enrol", build: enrolPage, role: "enroll", usesCamera: true },
  door: { label: "Door", build: doorPage, role: "match", usesCamera: true },
  users: { label: "Users", build: usersPage, role: "admin" },
  user: { under: "users", build: userPage, role: "admin" },
  events: { label: "Events", build: eventsPage, role: "admin" },
  audit: { label: "Audit", build: auditPage, role: "admin" },
  galleries: { label: "Galleries", build: galleriesPage, role: "admin", spansGalleries: true },
  keys: { label: "Keys", build: keysPage, role: "admin", spansGalleries: true },
};

let visit = new AbortController();
let signedIn = false;

function allows(identity, name) {
  if (!Object.hasOwn(PAGES, name)) return false;
  const { role, spansGalleries } = PAGES[name];
  return ROLES.indexOf(identity.role) >= ROLES.indexOf(role) && !(spansGalleries && identity.gallery);
}

async function firstPage(identity, gallery, signal) {
  if (identity.live && identity.role === "match") return "door";
  if (identity.role !== "admin" || !gallery) return "identify";
  const { items } = await get("users", { gallery: gallery.name, limit: 1 }, signal);
  return items.length ? "identify" : "enrol";
}

function drawHeader(identity, current, galleryName) {
  const { under = current, spansGalleries } = PAGES[current];
  const offered = Object.entries(PAGES).filter(([name, { label }]) => label && allows(identity, name));
  const tab = ([name, { label }]) =>
    Object.assign(link(addressOf(name, { gallery: galleryName }), label), {
      ariaCurrent: name === under ? "page" : null,
    });
  fill(byId("pages"), offered.map(tab));
  fill(
    byId("gallery"),
    identity.galleries.map(({ name }) => element("option", {}, name)),
  );
  byId("gallery").value = galleryName;
  byId("gallery").onchange = ({ target }) => goTo(under, { gallery: target.value });
  byId("gallery-choice").hidden = Boolean(spansGalleries);
  byId("account").hidden = false;
  document.title = `${PAGES[under].label} · Thenar`;
}

/** A gallery that the address names is never swapped for another: a door would admit the wrong people. */
async function buildPage(signal) {
  const identity = await get("whoami", {}, signal);
  signedIn = true;
  const { page: asked, parameters } = currentAddress();
  const named = (name) => identity.galleries.find((gallery) => gallery.name === name);
  const gallery = parameters.gallery ? named(parameters.gallery) : (named("default") ?? identity.galleries[0]);
  const name = allows(identity, asked) ? asked : await firstPage(identity, gallery, signal);
  const { build, usesCamera, spansGalleries } = PAGES[name];
  history.replaceState(null, "", addressOf(name, { ...parameters, gallery: gallery?.name ?? parameters.gallery }));
  drawHeader(identity, name, gallery?.name);
  if (!usesCamera || !gallery) camera.close();
  if (gallery || spansGalleries) return build({ identity, gallery, parameters, signal });
  return identity.galleries.length
    ? [title("No such gallery"), hint("It has been deleted, or this key may not use it. Choose another above.")]
    : [title("There is no gallery"), hint("An admin can create one under Galleries.")];
}

function showSignIn(problem) {
  fill(byId("page"), signInPage({ problem, onSignedIn: showPage }));
  byId("page").querySelector("input").focus();
}

/** It tries again by itself, since a door has nobody to press the button. */
function failedPage(error, signal) {
  camera.close();
  const timer = setTimeout(showPage, RETRY_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
  const problem = element("p", { className: "problem", role: "alert" }, inWords(error));
  return [title("This page did not load"), problem, element("p", {}, button("Try again", showPage))];
}

async function showPage() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  fill(byId("page"));
  clearWarning();
  if (!key.get()) return showSignIn();
  let nodes;
  try {
    nodes = await buildPage(signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "unauthorized") {
      key.forget();
      return showSignIn(REFUSED);
    }
    nodes = failedPage(error, signal);
  }
  if (signal.aborted) return;
  fill(byId("page"), nodes);
  if (document.activeElement === document.body) byId("page").querySelector("h1").focus();
}

/** Reloading drops all that the page has shown. */
byId("sign-out").onclick = () => {
  key.forget();
  history.replaceState(null, "", location.pathname);
  location.reload();
};
addEventListener("hashchange", showPage);
// The next load finds the key refused, and says so.
addEventListener("key-refused", () => signedIn && location.reload());
// A file that is dropped where no page takes it would otherwise be opened in place of the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

showPage();
