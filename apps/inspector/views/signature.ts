import { algorithmOf, SignatureClaim, signedTokenText, type Token } from "#core";
import { backend } from "#platform";
import { verifyClaim } from "../../../host/crypto/index.ts";
import { el, fill } from "../dom.ts";

/** For one token of a holder's chain. A verdict says only that some signature in it failed. */
export function signatureView(token: Token): HTMLElement {
  if (algorithmOf(token.signature) === "hybrid") return el("span.muted", "Not checked here");
  const view = el("span", "Checking");
  const claim = new SignatureClaim(token.issuer, token.signature, () => signedTokenText(token));
  verifyClaim(backend, claim).then(() =>
    fill(view, claim.holds(backend) ? "Made by this issuer's key" : el("mark", "Does not verify")),
  );
  return view;
}
