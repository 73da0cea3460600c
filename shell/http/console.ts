import type { Handler } from "hono";
import { css, html, script } from "#console-files";
import { createRouter } from "./router.ts";

// The page shows what agents wrote to people who can approve it. It runs no script but its own,
// makes no markup from text, talks to nobody else, and cannot be framed.
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

function file(type: string, body: string): Handler {
  const headers = {
    "content-type": `${type}; charset=utf-8`,
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
  };
  // Hono sends HEAD here too, which the shell does not serve.
  return (c, next) => (c.req.method === "GET" ? new Response(body, { headers }) : next());
}

export const consoleRoutes = createRouter()
  .get("/", file("text/html", html))
  .get("/approvals.css", file("text/css", css))
  .get("/approvals.js", file("text/javascript", script));
