// Building the page. Strings become text nodes here, so nothing that a user wrote is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

/** A user's text, with its writing direction kept from spilling into the sentence around it. */
export const isolated = (text) => element("bdi", {}, text);

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Leaves unchanged text alone, or a screen reader would say it again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Ask before a step that cannot be undone. */
export function confirmed({ question, consequence, verb }) {
  const dialog = byId("confirm");
  byId("confirm-question").replaceChildren(...question);
  byId("confirm-consequence").textContent = consequence;
  byId("confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** Wrap an event handler so that its failure is shown on the page. */
export const guarded = (handler) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  byId("problem").textContent = "";
  try {
    await handler(event);
  } catch (error) {
    byId("problem").textContent = error.message;
    byId("problem").scrollIntoView({ block: "nearest" });
  }
};
