import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";
import { chromium } from "playwright-core";
import { findChromium } from "./install-chromium.ts";

/** A name for loopback that Chromium does not treat as secure, so its pages have no WebCrypto. */
const INSECURE_HOST = "insecure.test";

const TYPES = {
  ".js": "text/javascript",
  ".html": "text/html",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

export function launchOptions() {
  return {
    executablePath: findChromium(),
    args: [
      "--disable-quic",
      "--no-proxy-server",
      `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  };
}

export const launchChromium = () => chromium.launch(launchOptions());

/** Serves `dist/` as any static host would, plus an empty page and the given files. */
export async function serveFiles(files = {}, headers = {}) {
  const all = { "/empty.html": "<!doctype html><title>test</title>", ...files };
  const server = createServer(async (request, response) => {
    const path = normalize(new URL(request.url, "http://host").pathname).replace(
      /\/$/,
      "/index.html",
    );
    const body = all[path] ?? (await readFile(join("dist", path)).catch(() => undefined));
    response
      .writeHead(body ? 200 : 404, {
        "content-type": TYPES[extname(path)] ?? "text/plain",
        ...headers,
      })
      .end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  return {
    origin: `http://127.0.0.1:${port}`,
    insecureOrigin: `http://${INSECURE_HOST}:${port}`,
    close: () => server.close().closeAllConnections(),
  };
}

export async function openEmptyPage(browser, origin) {
  const page = await browser.newPage();
  await page.goto(`${origin}/empty.html`);
  return page;
}

/** Calls a module's default export in the page. The script is text, so that Vitest leaves `import` alone. */
export function callModule(page, path, input) {
  return page.evaluate(
    `import(${JSON.stringify(path)}).then((m) => m.default(JSON.parse(${JSON.stringify(JSON.stringify(input))})))`,
  );
}
