// The service's HTTP API. Paths are relative, so the console also works behind a proxy's prefix.

const STORED_KEY = "thenar-key";

/** Kept for this tab only: a reload stays signed in, and closing the tab signs out. */
export const key = {
  get: () => sessionStorage.getItem(STORED_KEY),
  set: (value) => sessionStorage.setItem(STORED_KEY, value),
  forget: () => sessionStorage.removeItem(STORED_KEY),
};

export class ApiError extends Error {
  constructor(problem, response) {
    super(problem.detail);
    this.code = problem.code;
    this.image = problem.image;
    this.owner = problem.user_id;
    this.status = response?.status;
    this.retryAfter = Number(response?.headers.get("Retry-After") ?? 0);
  }
}

const UNREACHABLE = { code: "unreachable", detail: "The service does not answer. Check that it is running." };

async function send(method, path, { query = {}, body, type } = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const headers = { Authorization: `Bearer ${key.get()}`, ...(type && { "Content-Type": type }) };
  const response = await fetch(url, { method, headers, body, cache: "no-store" }).catch(() => {
    throw new ApiError(UNREACHABLE);
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401) dispatchEvent(new Event("key-refused"));
  throw new ApiError(await response.json().catch(() => UNREACHABLE), response);
}

export const get = (path, query) => send("GET", path, { query });

export const create = (path, fields) => send("POST", path, { body: JSON.stringify(fields), type: "application/json" });

export const remove = (path, name, query) => send("DELETE", `${path}/${encodeURIComponent(name)}`, { query });

/** `pictures` holds pairs of a part's name and its file. */
export function upload(path, fields, pictures) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const [part, file] of pictures) body.append(part, file, "picture");
  return send("POST", path, { body });
}
