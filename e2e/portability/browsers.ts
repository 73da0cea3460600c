// Firefox and WebKit. Each opens one page, with `goto(url)`, `evaluate(script)` and `close()`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { launch } from "puppeteer-core";
import { afterAll, beforeAll, vi } from "vitest";
import { serveFiles } from "../support/browser.ts";
import { findOnPath } from "../support/install-chromium.ts";
import { freePort } from "../support/lambda.ts";

export async function openFirefox() {
  const browser = await launch({
    browser: "firefox",
    executablePath: findOnPath("firefox-esr"),
    // Puppeteer's profile turns off updates and telemetry. These leave it nothing but loopback.
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0 },
  });
  return Object.assign(await browser.newPage(), { close: () => browser.close() });
}

async function openWebKit() {
  const port = await freePort();
  const driver = spawn(
    "xvfb-run",
    ["-a", "WebKitWebDriver", "--host=127.0.0.1", `--port=${port}`],
    {
      env: { PATH: process.env.PATH, DBUS_SESSION_BUS_ADDRESS: "disabled:", NO_AT_BRIDGE: "1" },
      // In a group of its own, so that the display and the browser end with it.
      detached: true,
      stdio: "ignore",
    },
  );
  const exited = once(driver, "exit");
  async function close() {
    if (driver.exitCode === null) process.kill(-driver.pid);
    await exited;
  }
  async function send(path, body) {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, init);
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit: ${value.error}: ${value.message}`);
    return value;
  }

  try {
    await vi.waitFor(() => send("/status"), 30_000);
    const { sessionId } = await send("/session", {
      capabilities: { alwaysMatch: { timeouts: { script: 100_000 } } },
    });
    return {
      goto: (url) => send(`/session/${sessionId}/url`, { url }),
      evaluate: (script) =>
        send(`/session/${sessionId}/execute/sync`, { script: `return ${script}`, args: [] }),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

export const BROWSERS = Object.entries({ Firefox: openFirefox, WebKit: openWebKit });

/** Gives a function that gives the suite's page, on a site of `dist/` and these files. */
export function usePage(open, files, path = "/empty.html") {
  let site;
  let page;
  beforeAll(async () => {
    site = await serveFiles(files);
    page = await open();
    await page.goto(site.origin + path);
  });
  afterAll(async () => {
    site.close();
    await page?.close();
  });
  return () => page;
}
