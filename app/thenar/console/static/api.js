// The service's HTTP API. Paths are relative, so the console also works behind a proxy's prefix.

import { queryOf } from "./address.js";

const STORED_KEY = "thenar-key";
const LARGEST_PAGE = 1000;
const DEADLINE_MS = { question: 15_000, change: 120_000 };

/** Kept for this tab only: a reload stays signed in, and closing the tab signs out. */
export const key = {
  get: () => sessionStorage.getItem(STORED_KEY),
  set: (value) => sessionStorage.setItem(STORED_KEY, value),
  forget: () => sessionStorage.removeItem(STORED_KEY),
};

/** `problem` is the service's error. Its `detail` is for programmers, so the console words the `code` itself. */
export class ApiError extends Error {
  constructor(problem) {
    super(problem.code);
    this.code = problem.code;
    this.problem = problem;
  }
}

/** An attribute may hold an integer that a JavaScript number would round, and then save or export rounded. */
function parsed(text) {
  const isHuge = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, context) => (isHuge(value) ? JSON.rawJSON(context.source) : value));
}

/**
 * A question ends with its `signal`. A change is never called off, since it may be made all the same, and whoever
 * asked for it must hear how it went.
 */
async function send(method, path, { query = {}, json, body, signal, changes = false }) {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), changes ? DEADLINE_MS.change : DEADLINE_MS.question);
  const request = {
    method,
    headers: { Authorization: `Bearer ${key.get()}`, ...(json && { "Content-Type": "application/json" }) },
    body: json ? JSON.stringify(json) : body,
    cache: "no-store",
    signal: signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal,
  };
  let response, answer;
  try {
    response = await fetch(path + queryOf(query), request);
    answer = response.status === 204 ? null : parsed(await response.text());
  } catch {
    signal?.throwIfAborted();
    if (response?.status === 413) throw new ApiError({ code: "request_too_large" }); // a proxy's own page
    throw new ApiError({ code: changes ? "outcome_unknown" : "unreachable" });
  } finally {
    clearTimeout(timer);
  }
  signal?.throwIfAborted();
  if (response.ok) return answer;
  if (response.status === 401) dispatchEvent(new Event("key-refused"));
  throw new ApiError(answer);
}

export const pathOf = (...names) => names.map(encodeURIComponent).join("/");

export const get = (path, query, signal) => send("GET", path, { query, signal });
export const post = (path, json, query) => send("POST", path, { json, query, changes: true });
export const patch = (path, json, query) => send("PATCH", path, { json, query, changes: true });
export const remove = (path, query) => send("DELETE", path, { query, changes: true });

/** The items of every page of a list. */
export async function getAll(path, query, signal) {
  const items = [];
  let after;
  do {
    const page = await get(path, { ...query, after, limit: LARGEST_PAGE }, signal);
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

/** `pictures` holds pairs of a part's name and its file. `options` is {signal} or {changes: true}. */
export function upload(path, fields, pictures, options) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const [part, file] of pictures) body.append(part, file, "picture");
  return send("POST", path, { body, ...options });
}
