// Reading an OpenAPI description: its operations, their fields, and examples of them.

/** Replace each $ref by what it names. The service's schemas are not recursive. */
export function resolved(node, root = node) {
  if (Array.isArray(node)) return node.map((item) => resolved(item, root));
  if (node === null || typeof node !== "object") return node;
  const { $ref, ...rest } = node;
  const target = $ref
    ?.split("/")
    .slice(1)
    .reduce((parent, name) => parent[name], root);
  return Object.fromEntries(Object.entries({ ...target, ...rest }).map(([key, value]) => [key, resolved(value, root)]));
}

export const operationsOf = ({ paths }) =>
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );

const withoutNull = (schema) => ({ ...schema.anyOf?.find(({ type }) => type !== "null"), ...schema });
const isFile = (schema) => schema.format === "binary" || Boolean(schema.contentMediaType);

export function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  if (schema.items) return `${typeOf(schema.items)}[]`;
  return isFile(schema) ? "file" : (schema.format ?? schema.type ?? "any");
}

/** An object's fields, with those of nested objects under dotted names. */
export function fieldsOf({ properties = {}, required = [] }, prefix = "") {
  return Object.entries(properties).flatMap(([name, schema]) => {
    const { items, ...object } = withoutNull(schema);
    const field = { name: prefix + name, schema, description: schema.description, required: required.includes(name) };
    return [field, ...fieldsOf(items ?? object, `${field.name}${items ? "[]" : ""}.`)];
  });
}

/** The first media type of a request or response: {type, schema, example}. */
export function bodyOf(message) {
  const [type, { schema = {}, example, examples = {} }] = Object.entries(message?.content ?? {})[0] ?? [null, {}];
  return { type, schema, example: example ?? Object.values(examples)[0]?.value ?? exampleOf(schema) };
}

function exampleOf(given) {
  const schema = withoutNull(given);
  if (schema.examples) return schema.examples[0];
  if (schema.items) return [exampleOf(schema.items)].filter((item) => item !== undefined);
  if (!schema.properties) return schema.default ?? schema.enum?.[0];
  return Object.fromEntries(Object.entries(schema.properties).map(([name, field]) => [name, exampleOf(field)]));
}

const sampleOf = ({ name, schema }) => exampleOf(schema) ?? name.toUpperCase();

/** The fields that the sample request sends: those that it must, or its whole JSON body. */
function requestSample({ parameters = [], requestBody }) {
  const { type, schema, example } = bodyOf(requestBody);
  const needed = (fields) =>
    Object.fromEntries(fields.filter((one) => one.required).map((one) => [one.name, sampleOf(one)]));
  const json = type === "application/json" ? example : undefined;
  return { inAddress: needed(parameters), inForm: json ? {} : needed(fieldsOf(schema)), json };
}

/** What the service echoes is taken from the sample request, so that the two agree. */
export function answerSample(operation) {
  const { example } = bodyOf(Object.values(operation.responses)[0]);
  if (typeof example !== "object") return example;
  const { inAddress, inForm, json } = requestSample(operation);
  const echoed = Object.entries({ ...inAddress, ...inForm, ...json }).filter(
    ([name, value]) => name in example && value !== null && value !== undefined,
  );
  return { ...example, ...Object.fromEntries(echoed) };
}

export function curlFor(operation, base) {
  const { inAddress, inForm, json } = requestSample(operation);
  const path = operation.path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(inAddress[name]));
  const method = ["GET", "POST"].includes(operation.method) ? "" : `-X ${operation.method} `;
  const lines = [`curl ${method}${new URL(`.${path}`, base)}`];
  if (operation.security?.length) lines.push('-H "Authorization: Bearer $THENAR_KEY"');
  if (json) lines.push(`--json '${JSON.stringify(json)}'`);
  const image = bodyOf(operation.requestBody).schema.properties?.image;
  if (image) {
    const count = answerSample(operation).images?.length ?? image.minItems ?? 1;
    lines.push(...Array.from({ length: count }, (_, index) => `-F image=@palm-${index + 1}.jpg`));
  }
  for (const [name, value] of Object.entries(inForm)) lines.push(`--form-string ${name}=${value}`);
  return lines.join(" \\\n  ");
}
