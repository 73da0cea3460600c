// A Hono app on Workers in which /health is open, and every other request needs a token.

import { env } from "cloudflare:workers";
import { createAuthority } from "capgate/authority";
import { capgate } from "capgate/hono";
import { Hono } from "hono";

const revoked = new Set(["a-token-id"]);
const app = new Hono();

app.use(
  capgate({
    trustedIssuers: env.CHIO_TRUSTED_ISSUERS,
    routes: [{ method: "GET", path: "/read", server_id: "files", tool_name: "read" }],
    authorize: createAuthority({ revocations: (id) => revoked.has(id) }),
    public: ["/health"],
  }),
);
app.get("/health", (c) => c.text("ok\n"));
app.get("/read", (c) => c.text(`read ${c.get("capgate").call.arguments.path}\n`));

export default app;
