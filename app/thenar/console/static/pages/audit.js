// The page Audit: who changed what.

import { box, checkbox, element, field, hint, isolated, textInput, tickable, title } from "../dom.js";
import { Listing, moment, paged } from "../listing.js";
import { dayFromToday, keyName, startOfDay, userLink } from "../people.js";

const ACTIONS = {
  "user.enroll": "Enrolled",
  "user.append": "Added pictures",
  "user.replace": "Replaced the palms",
  "user.other_hand": "Added a second hand",
  "user.duplicate": "Refused a duplicate",
  "user.rename": "Renamed",
  "user.move": "Moved",
  "user.describe": "Changed attributes",
  "user.suspend": "Suspended",
  "user.resume": "Ended a suspension",
  "user.export": "Exported",
  "user.delete": "Deleted a user",
  "palm.delete": "Erased a palm",
  "gallery.create": "Created a gallery",
  "gallery.change": "Changed a gallery",
  "gallery.delete": "Deleted a gallery",
  "gallery.export": "Exported a gallery",
  "gallery.restore": "Restored a gallery",
  "gallery.rebuild": "Upgraded a gallery",
  "secret.rotate": "Changed the secret",
  "ledger.apply": "Applied the ledger after a backup",
  "key.create": "Created a key",
  "key.revoke": "Revoked a key",
};

/** Details differ with the action, so they are shown as they were recorded, less those that say nothing. */
function detailsOf({ details }) {
  const told = Object.entries(details).filter(([, value]) => value !== null && value !== false && String(value) !== "");
  const detail = ([name, value]) => [name.replaceAll("_", " "), value !== true && [": ", isolated(String(value))]];
  return told.map((entry, index) => [index > 0 && ", ", detail(entry)]);
}

export function auditPage({ identity, gallery, parameters, signal }) {
  const user = textInput({ type: "search", value: parameters.id ?? "", oninput: show });
  const since = element("input", { type: "date", min: "2000-01-01", max: dayFromToday(0), oninput: show });
  const everywhere = checkbox({ oninput: show });
  const list = new Listing({
    source: paged("audit"),
    columns: {
      Time: (entry) => moment(entry.at),
      Action: (entry) => ACTIONS[entry.action] ?? entry.action,
      User: (entry) => entry.user_id && userLink(entry),
      Gallery: (entry) => entry.gallery,
      By: (entry) => (entry.key_id ? keyName(entry) : "the service"),
      Details: detailsOf,
    },
    signal,
  });

  function show() {
    const query = {
      gallery: everywhere.checked ? null : gallery.name,
      user_id: user.value.trim(),
      since: since.value && since.validity.valid ? startOfDay(since.value) : null,
      order: "newest",
    };
    list.show(query, "No change fits that.");
  }

  show();
  const scope = !identity.gallery && tickable("All galleries and keys", everywhere);
  const filters = box("row fields", field("User id, in full", user), field("Since", since), scope);
  return [title("Audit trail"), hint("Every change, newest first, with the key that made it."), filters, list.node];
}
