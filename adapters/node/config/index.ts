// What the apps use to read JSON or YAML. It brings the YAML library, so they load it on demand.

export { parseConfig } from "./syntax.ts";
