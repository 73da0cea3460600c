// Bundled and run in each runtime: makes keys, issues, delegates and checks there.

import { createKernel, delegate, generateKey, issue } from "capgate";

export default function issueFamilies(keyOptions) {
  const tool = { server_id: "s", tool_name: "t" };
  const scope = { grants: [{ ...tool, operations: ["invoke", "delegate"] }] };
  return Promise.all(
    keyOptions.map(async (options) => {
      const [issuerKey, key] = [await generateKey(options), await generateKey(options)];
      const parent = await issue({ key: issuerKey, subject: key.publicKey, scope });
      const token = await delegate({ parent, key, issuerKey, subject: key.publicKey, scope });
      const kernel = createKernel({ trustedIssuers: [issuerKey.publicKey] });
      const { code } = await kernel.check(token, { ...tool, arguments: {}, parent });
      return { issuer: issuerKey.publicKey, parent, token, code };
    }),
  );
}
