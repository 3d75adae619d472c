// The page Users: finding them, and erasing those who no longer come.

import { getAll, post } from "../api.js";
import { ask } from "../dialog.js";
import { box, button, element, field, hint, isolated, textInput, title } from "../dom.js";
import { Listing, paged, rowButton } from "../listing.js";
import { action, announce } from "../notice.js";
import { dayFromToday, deleteUser, startOfDay, suspendedBadge, userLink } from "../people.js";
import { counted, when } from "../words.js";

const ERASED_AT_ONCE = 5000; // fits the service's limit on one request, even with the longest ids
const NAMED_AT_MOST = 10;

const hands = ({ palms }) =>
  palms.every(({ hand }) => hand) ? palms.map(({ hand }) => hand).join(" and ") : counted(palms.length, "palm");

export function usersPage({ gallery, signal }) {
  const search = textInput({ type: "search", oninput: show });
  const unusedSince = element("input", { type: "date", min: "2000-01-01", max: dayFromToday(0), oninput: show });
  const eraseAll = button("Delete all of these", action(eraseListed), { className: "quiet danger" });
  const list = new Listing({
    source: paged("users"),
    columns: {
      User: (user) => [userLink(user), suspendedBadge(user)],
      Hands: hands,
      Enrolled: (user) => when(user.created_at),
      "Last recognised": (user) => user.last_matched_at && when(user.last_matched_at),
    },
    actions: (user) => rowButton("Delete", user.user_id, () => deleteUser(user, signal).finally(() => list.refresh())),
    signal,
  });

  function query() {
    const since = unusedSince.value && unusedSince.validity.valid ? startOfDay(unusedSince.value) : null;
    return { gallery: gallery.name, search: search.value.trim(), unused_since: since };
  }

  function show() {
    const asked = query();
    eraseAll.hidden = !asked.unused_since;
    list.show(
      asked,
      asked.search || asked.unused_since ? "No user fits that." : "Nobody is enrolled in this gallery yet.",
    );
  }

  /** Erases just those whom the dialog counted. */
  async function eraseListed() {
    const ids = (await getAll("users", query(), signal)).map(({ user_id }) => user_id);
    if (ids.length === 0) return announce("There is nobody to delete.");
    const names = ids.slice(0, NAMED_AT_MOST).map((id) => element("li", {}, isolated(id)));
    const others = ids.length > NAMED_AT_MOST && element("li", {}, `and ${ids.length - NAMED_AT_MOST} more`);
    async function run() {
      for (let first = 0; first < ids.length; first += ERASED_AT_ONCE) {
        await post("erasures", { gallery: gallery.name, user_ids: ids.slice(first, first + ERASED_AT_ONCE) });
      }
      announce(`${counted(ids.length, "user")} erased.`);
    }
    const body = [hint(`They are erased from the gallery ${gallery.name} for good.`), element("ul", {}, names, others)];
    await ask({ question: `Delete ${counted(ids.length, "user")}?`, body, verb: "Delete", danger: true, run, signal });
    await list.refresh();
  }

  show();
  const filters = box(
    "row fields",
    field("Search by id", search),
    field("Not recognised since", unusedSince),
    eraseAll,
  );
  return [title("Users"), filters, list.node];
}
