import { createPublicKey } from "node:crypto";
import { createSigner, createVerifier } from "fast-jwt";
import { importSPKI, jwtVerify } from "jose";
import { agent, issuer } from "../../e2e/support/tokens.ts";
import { callNumber, fresh, GRANTS, grantsCover } from "../job.js";
import { contestant } from "../measure.js";

const key = createPublicKey(issuer.privateKey).export({ type: "spki", format: "pem" });
const sign = createSigner({
  key: issuer.privateKey.export({ type: "pkcs8", format: "pem" }),
  algorithm: "EdDSA",
  expiresIn: 86_400_000,
});
const jwtNumber = (serial) =>
  sign({ jti: `token-${serial}`, iss: issuer.hex, sub: agent.hex, grants: GRANTS });

const firstSeen = (serial) => [fresh(jwtNumber(serial)), callNumber(serial)];
const known = jwtNumber("known");
const seen = (serial) => [fresh(known), callNumber(serial)];

function fastJwt(makeInput, options) {
  const verify = createVerifier({ key, algorithms: ["EdDSA"], ...options });
  return contestant(makeInput, ([jwt, call]) => grantsCover(verify(jwt).grants, call));
}

const joseKey = await importSPKI(key, "EdDSA");

export const jose = () =>
  contestant(firstSeen, async ([jwt, call]) =>
    grantsCover((await jwtVerify(jwt, joseKey)).payload.grants, call),
  );
export const fastJwtFirstSeen = () => fastJwt(firstSeen, {});
export const fastJwtCached = () => fastJwt(seen, { cache: true });
export const fastJwtKeyedByToken = () =>
  fastJwt(seen, { cache: true, cacheKeyBuilder: (jwt) => jwt });
