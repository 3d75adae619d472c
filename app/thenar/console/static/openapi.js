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

export function curlFor(operation, base) {
  const { type, schema, example } = bodyOf(operation.requestBody);
  const sample = ({ name, schema }) => exampleOf(schema) ?? name.toUpperCase();
  const parameter = (name) => operation.parameters.find((one) => one.name === name);
  const path = operation.path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(sample(parameter(name))));
  const lines = [`curl ${operation.method === "DELETE" ? "-X DELETE " : ""}${new URL(`.${path}`, base)}`];
  if (operation.security?.length) lines.push('-H "Authorization: Bearer $THENAR_KEY"');
  if (type === "application/json") lines.push(`--json '${JSON.stringify(example)}'`);
  for (const field of type === "multipart/form-data" ? fieldsOf(schema) : []) {
    const value = withoutNull(field.schema);
    const files = Array.from({ length: value.minItems || 1 }, (_, index) => `-F image=@palm-${index + 1}.jpg`);
    if (field.name === "image") lines.push(files.join(" "));
    else if (field.required) lines.push(`--form-string ${field.name}=${sample(field)}`);
  }
  return lines.join(" \\\n  ");
}
