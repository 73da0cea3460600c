import { css, html, script } from "#console-files";

const FILES = new Map([
  ["/", ["text/html", html]],
  ["/approvals.css", ["text/css", css]],
  ["/approvals.js", ["text/javascript", script]],
]);

// The page shows what agents wrote to people who can approve it. It runs no script but its own,
// makes no markup from text, talks to nobody else, and cannot be framed.
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

export function pageResponse(path: string): Response | undefined {
  const [type, body] = FILES.get(path) ?? [];
  if (body === undefined) return undefined;
  return new Response(body, {
    headers: {
      "content-type": `${type}; charset=utf-8`,
      "content-security-policy": POLICY,
      "x-content-type-options": "nosniff",
      "referrer-policy": "no-referrer",
      "cache-control": "no-cache",
    },
  });
}
