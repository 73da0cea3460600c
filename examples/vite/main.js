// Greys out what the token does not cover. The server still has to check each call.

import { createKernel, generateKey, issue } from "capgate/browser";

// A real page is given its token, and knows its issuer's public key.
const key = await generateKey();
const policy = {
  servers: { files: [{ tools: "read", arguments: { path: { under: "/workspace" } } }] },
};
const token = await issue({ key, subject: key.publicKey, policy });

const capability = await createKernel({ trustedIssuers: [key.publicKey] }).load(token);
for (const button of document.querySelectorAll("button")) {
  const call = { server_id: "files", tool_name: "read", arguments: { path: button.value } };
  const { verdict } = capability.check(call);
  button.disabled = verdict === "deny";
}
