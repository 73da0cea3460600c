// Bundled and run inside Chromium and workerd: first-seen tokens beside bare WebCrypto verifies.

import { createKernel } from "../dist/web.js";

const bytesOf = (hex) => Uint8Array.from(hex.match(/../g), (pair) => Number.parseInt(pair, 16));

let state;

/** The first call brings the tokens. Each later one runs a contestant over all of them. */
export default async function step({ issuer, tokens, call, run }) {
  if (run === undefined) {
    const key = await crypto.subtle.importKey("raw", bytesOf(issuer), "Ed25519", false, ["verify"]);
    const signed = tokens.map(({ signature, message }) => [
      bytesOf(signature),
      new TextEncoder().encode(message),
    ]);
    state = { issuer, key, signed, call, texts: tokens.map(({ text }) => text) };
    return true;
  }
  let passes = true;
  if (run === "bare") {
    for (const [signature, message] of state.signed)
      passes &&= await crypto.subtle.verify("Ed25519", state.key, signature, message);
  } else if (run === "first") {
    state.kernel = createKernel({ trustedIssuers: [state.issuer] });
  }
  if (run === "first" || run === "seen") {
    for (const text of state.texts)
      passes &&= (await state.kernel.check(text, state.call)).code === "capability_only";
  }
  return passes;
}
