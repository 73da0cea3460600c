// The extension's signed records, as it logged them and as it put them in its table.

import { join } from "node:path";
import { startExtension } from "../../support/lambda.ts";
import { startTable } from "../../support/lambda-table.ts";
import { issuer, mint, sha256 } from "../../support/tokens.ts";

export async function extensionFiles(checkout) {
  const table = await startTable();
  const variables = {
    ...table.variables,
    CHIO_TRUSTED_ISSUERS: JSON.stringify([issuer.hex]),
    CAPGATE_SIGNING_KEY: `seed:${sha256("recorder")}`,
  };
  const file = join(checkout, "dist/lambda/extensions/capgate");
  const extension = await startExtension(variables, { file });
  for (const tool_name of ["t", "u"]) {
    const body = { capability: mint(), tool_server: "s", tool_name, request_id: tool_name };
    await fetch(`${extension.url}/v1/evaluate`, { method: "POST", body: JSON.stringify(body) });
  }
  await extension.stop();
  const items = await table.items();
  await table.stop();
  return {
    "log.jsonl": extension
      .output()
      .match(/^\{"event":"capgate\.check".*\n/gm)
      .join(""),
    "table.json": items.sort((a, b) => a.tool_name.S.localeCompare(b.tool_name.S)),
  };
}
