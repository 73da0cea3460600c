// `npm run bench`, or `npm run bench -- checks` for one part.

const PARTS = [
  "checks",
  "rules",
  "authority",
  "runtimes",
  "cold-start",
  "sizes",
  "scaling",
  "memory",
  "calls",
  "features",
  "stores",
  "disk",
  "shell",
  "shell-limits",
  "revocation",
  "browser",
  "gate",
  "middleware",
  "forward-auth",
  "agents",
  "proxy",
  "hook",
  "serve",
  "telemetry",
  "oidc",
  "openapi",
  "extension",
];
const chosen = process.argv.slice(2);

for (const part of chosen.length > 0 ? chosen : PARTS) {
  if (!PARTS.includes(part))
    throw new Error(`no benchmark named ${part}; there are ${PARTS.join(", ")}`);
  await (await import(`./${part}.js`)).default();
}
