// What the four examples share: a token that lets an agent read under /workspace, and nothing else.
// A real program is given its token, and knows only the issuer's public key.

import { createKernel, generateKey, issue } from "capgate";
import { createAuthority } from "capgate/authority";

const issuer = await generateKey();
const agent = await generateKey();

export const kernel = createKernel({ trustedIssuers: [issuer.publicKey] });
export const authorize = createAuthority({ revocations: false });
export const token = await issue({
  key: issuer,
  subject: agent.publicKey,
  policy: {
    ttl: "1h",
    servers: { files: [{ tools: "read", arguments: { path: { under: "/workspace" } } }] },
  },
});
