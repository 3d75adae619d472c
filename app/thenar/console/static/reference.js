// The API reference, drawn from the service's own OpenAPI description.

import { byId, element } from "./dom.js";
import { answerSample, bodyOf, curlFor, fieldsOf, operationsOf, resolved, typeOf } from "./openapi.js";

/** Descriptions are Markdown, of which they use paragraphs and `code`. */
const inline = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const prose = (text = "") => text.split(/\n\s*\n/).map((paragraph) => element("p", {}, inline(paragraph)));

const anchorOf = ({ method, path }) => `${method}${path}`.toLowerCase().replace(/\W+/g, "-").replace(/-$/, "");
const signature = ({ method, path }) => [element("span", { className: `method ${method}` }, method), " ", path];
const depthOf = ({ path }) => path.split("/").length;
const sample = (text) => element("pre", {}, text);

function fieldList(title, fields, { markRequired = true } = {}) {
  const entry = ({ name, schema, description, required }) => {
    const notes = [typeOf(schema), markRequired && required && "required"];
    if (schema.default !== undefined && schema.default !== null)
      notes.push(`default ${JSON.stringify(schema.default)}`);
    const term = element(
      "dt",
      {},
      element("code", {}, name),
      " ",
      element("small", {}, notes.filter(Boolean).join(" · ")),
    );
    return [term, element("dd", {}, inline(description))];
  };
  return fields.length ? [element("h4", {}, title), element("dl", {}, fields.flatMap(entry))] : [];
}

const codeLink = (code) => [element("a", { href: `#error-${code}` }, element("code", {}, code)), " "];

function refusalList(responses) {
  const entry = ([status, { description, "x-codes": codes = [] }]) => [
    element("dt", {}, status),
    element("dd", {}, element("p", {}, inline(description)), codes.map(codeLink)),
  ];
  const list = element("dl", { className: "refusals" }, responses.map(entry));
  return responses.length > 0 && element("details", {}, element("summary", {}, "Refusals"), list);
}

function errorCodes({ "x-errors": errors, components }) {
  const entry = ({ code, status, meaning }) => [
    element("dt", { id: `error-${code}` }, element("code", {}, code), " ", element("small", {}, status)),
    element("dd", {}, inline(meaning)),
  ];
  const lead = "An error is `application/problem+json` (RFC 9457). Branch on its `code`.";
  const fields = fieldList("Fields", fieldsOf(components.schemas.Problem), { markRequired: false });
  const codes = [element("h4", {}, "Codes"), element("dl", { className: "codes" }, errors.map(entry))];
  return [
    element("h2", { id: "errors" }, "Errors"),
    element("section", { className: "card" }, prose(lead), fields, codes),
  ];
}

function route(operation) {
  const [[status, success], ...refusals] = Object.entries(operation.responses);
  const request = bodyOf(operation.requestBody);
  const answer = bodyOf(success);
  const facts = element(
    "div",
    {},
    prose(operation.description),
    fieldList("Parameters", operation.parameters?.filter(({ name }) => !request.schema.properties?.[name]) ?? []),
    fieldList(`Body, ${request.type}`, fieldsOf(request.schema)),
    fieldList(`Answer, ${status}`, fieldsOf(answer.schema), { markRequired: false }),
    refusalList(refusals),
  );
  const example = answerSample(operation);
  const shown = typeof example === "object" ? JSON.stringify(example, null, 2) : example;
  const compact = shown?.replace(/\[[\d\s.,-]+\]/g, (numbers) => numbers.replace(/\s+/g, "").replaceAll(",", ", "));
  const samples = element(
    "div",
    {},
    sample(curlFor(operation, location.href)),
    sample(`HTTP ${status}\n${compact ?? ""}`),
  );
  const access = element("span", {}, operation["x-role"] ? `${operation["x-role"]} key` : "public");
  const heading = element("h3", {}, element("code", {}, signature(operation)), access);
  return element("article", { id: anchorOf(operation), className: "card" }, heading, facts, samples);
}

async function draw() {
  const description = resolved(await (await fetch("openapi.json")).json());
  const operations = operationsOf(description);
  const tagOf = ({ tags }) => tags?.[0] ?? "Other";
  byId("introduction").append(...prose(description.info.description));
  for (const tag of new Set(operations.map(tagOf))) {
    const tagged = operations.filter((operation) => tagOf(operation) === tag);
    tagged.sort((one, other) => depthOf(one) - depthOf(other));
    const link = (operation) => element("a", { href: `#${anchorOf(operation)}` }, signature(operation));
    byId("contents").append(element("h4", {}, tag), ...tagged.map(link));
    byId("routes").append(element("h2", {}, tag), ...tagged.map(route));
  }
  byId("contents").append(element("h4", {}, "Errors"), element("a", { href: "#errors" }, "Every code"));
  byId("routes").append(...errorCodes(description));
  if (location.hash) byId(location.hash.slice(1))?.scrollIntoView();
}

await draw().catch((error) => {
  byId("problem").textContent = "The service's description could not be loaded. Reload the page.";
  throw error;
});
