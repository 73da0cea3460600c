// What the apps use of this folder, beyond what is public.

export { SECRET_KEY, withoutCredentials } from "./redaction/secret-text.ts";
