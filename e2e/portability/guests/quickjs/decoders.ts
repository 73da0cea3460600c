// Turning base64url into text is a host's job. The bundler binds these names inside the adapter's
// file alone: they are not globals, and the core cannot see them.

import { askHost } from "./host.js";

export const atob = (text) => askHost("atob", text);

export class TextDecoder {
  decode = (bytes) => askHost("decodeUtf8", bytes);
}
