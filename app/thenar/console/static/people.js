// What the pages about users have in common.

import { addressOf } from "./address.js";
import { get, pathOf, remove } from "./api.js";
import { ask } from "./dialog.js";
import { badge, element, hint, isolated, link } from "./dom.js";
import { announce } from "./notice.js";
import { counted } from "./words.js";

/** The path and query of a route about one user. `exact_id` keeps a proxy that rewrites paths from reaching another. */
export function routeOf({ gallery, user_id }, ...rest) {
  return { path: pathOf("users", user_id, ...rest), query: { gallery, exact_id: user_id } };
}

export function fetchUser(user, signal) {
  const { path, query } = routeOf(user);
  return get(path, query, signal);
}

export const userLink = ({ gallery, user_id }) => link(addressOf("user", { gallery, id: user_id }), isolated(user_id));

export const isSuspended = ({ suspended_until }) => suspended_until !== null && new Date(suspended_until) > new Date();
export const suspendedBadge = (user) => isSuspended(user) && [" ", badge("Suspended", "bad")];

export const keyName = ({ key_name, key_id }) => (key_name ? isolated(key_name) : element("code", {}, key_id));

/** The moment at which a date input's day begins, where the browser is. */
export const startOfDay = (date) => new Date(`${date}T00:00`).toISOString();

/** A date input's value for the day that is so many days from today. */
export function dayFromToday(days) {
  const day = new Date();
  day.setDate(day.getDate() + days);
  return new Date(day - day.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Tells what is stored now, whatever the page loaded earlier. Resolves to whether the user was erased. */
export async function deleteUser(listed, signal) {
  const user = await fetchUser(listed, signal);
  const { path, query } = routeOf(user);
  const stored = `${counted(user.palms.length, "palm")}, attributes and events`;
  return ask({
    question: ["Delete ", isolated(user.user_id), "?"],
    body: hint(`This erases their ${stored} from the gallery ${user.gallery}, for good.`),
    verb: "Delete",
    danger: true,
    run: () => remove(path, query).then(() => announce(isolated(user.user_id), " is erased.")),
    signal,
  });
}
