// A page in Chromium that has a checkout's browser entries as the global `capgate`.

import { launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { bundleIn } from "./bundle.ts";

const ENTRIES = `
  import * as browser from "capgate/browser";
  import * as client from "capgate/shell/client";
  globalThis.capgate = { ...browser, ...client };`;

export async function openPage(checkout) {
  const site = await serveFiles({ "/capgate.js": await bundleIn(checkout, ENTRIES, "browser") });
  const browser = await launchChromium();
  const page = await openEmptyPage(browser, site.origin);
  await page.addScriptTag({ url: "/capgate.js", type: "module" });
  return { page, close: () => browser.close().then(site.close) };
}
