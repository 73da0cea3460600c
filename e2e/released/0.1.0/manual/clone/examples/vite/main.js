// Greys out what the token does not cover. The server still has to check each call.

import { createKernel, generateKey, issue } from "capgate/browser";

// A real page is given its token, and knows its issuer's public key.
const key = await generateKey();
const tool = { server_id: "files", tool_name: "read" };
const constraints = [{ type: "path_prefix", value: "/workspace" }];
const scope = { grants: [{ ...tool, operations: ["invoke"], constraints }] };
const token = await issue({ key, subject: key.publicKey, scope });

const capability = await createKernel({ trustedIssuers: [key.publicKey] }).load(token);
for (const button of document.querySelectorAll("button")) {
  const { verdict } = capability.check({ ...tool, arguments: { path: button.value } });
  button.disabled = verdict === "deny";
}
