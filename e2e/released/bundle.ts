import { resolve } from "node:path";
import { build } from "esbuild";

/** One module, in which `capgate` is the package that is built in `checkout`. */
export async function bundleIn(checkout, contents, condition) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: resolve(checkout) },
    bundle: true,
    write: false,
    format: "esm",
    conditions: [condition],
    external: ["node:*"],
  });
  return outputFiles[0].text;
}
