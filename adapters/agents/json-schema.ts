// A tool's schema as JSON Schema. It only shapes the line in the tool's description.

interface AnySchema {
  readonly "~standard"?: { readonly jsonSchema?: { input(options: { target: string }): unknown } };
  /** In the AI SDK's `jsonSchema()`. */
  readonly jsonSchema?: unknown;
}

/** Tools are often guarded anew for each request, and converting takes longer than all the rest. */
const CONVERTED = new WeakMap<object, unknown>();

/** `undefined` if the schema does not say. */
export function jsonSchemaOf(schema: unknown): unknown {
  if (typeof schema !== "object" || schema === null) return undefined;
  if (!CONVERTED.has(schema)) CONVERTED.set(schema, convert(schema));
  return CONVERTED.get(schema);
}

function convert(schema: AnySchema): unknown {
  try {
    const standard = schema["~standard"];
    if (standard) return standard.jsonSchema?.input({ target: "draft-07" });
    return "jsonSchema" in schema ? schema.jsonSchema : schema;
  } catch {
    // The framework reports a schema that it cannot convert.
    return undefined;
  }
}
