// A table over one of the API's paged lists, with a button on each row that removes its item.

import { get } from "./api.js";
import { button, confirmed, element, guarded, isolated } from "./dom.js";

const PAGE_SIZE = 50;

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * `columns` maps headings to functions of an item; the first names the item.
 * `removal` is {verb, consequence(item), run(item)}. Returns a function that loads the list for a query.
 */
export function listing(host, { path, columns, removal }) {
  const [name, ...facts] = Object.values(columns);
  const headings = Object.keys(columns).map((heading) => element("th", { scope: "col" }, heading));
  const rows = element("tbody");
  const note = element("p", { className: "empty", role: "status", tabIndex: -1 });
  const more = button("Show more", null, { hidden: true });
  const head = element("thead", {}, element("tr", {}, headings, element("td")));
  host.append(element("table", {}, head, rows), note, more);
  let latest;

  function row(item) {
    const remove = guarded(async () => {
      const question = [`${removal.verb} `, isolated(name(item)), "?"];
      if (!(await confirmed({ question, consequence: removal.consequence(item), verb: removal.verb }))) return;
      await removal.run(item);
      line.remove();
      note.replaceChildren(isolated(name(item)), " is gone.");
      note.focus({ preventScroll: true });
    });
    const line = element(
      "tr",
      {},
      element("th", { scope: "row" }, isolated(name(item))),
      facts.map((fact) => element("td", {}, fact(item))),
      element(
        "td",
        {},
        button(removal.verb, remove, { className: "quiet danger", ariaLabel: `${removal.verb} ${name(item)}` }),
      ),
    );
    return line;
  }

  return async function load(query = {}, whenEmpty = "") {
    const turn = (latest = Symbol());
    const page = await get(path, { ...query, limit: PAGE_SIZE });
    if (turn !== latest) return; // a later search has overtaken this one
    if (!query.after) rows.replaceChildren();
    rows.append(...page.items.map(row));
    note.textContent = rows.children.length ? "" : whenEmpty;
    more.hidden = !page.next;
    more.onclick = guarded(() => load({ ...query, after: page.next }));
  };
}
