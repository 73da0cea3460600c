// A Fastify API in which /health is open, and every other request needs a token.

import { createAuthority } from "capgate/authority";
import { capgate } from "capgate/fastify";
import Fastify from "fastify";

const revoked = new Set(["a-token-id"]);
const app = Fastify();

app.register(
  capgate({
    trustedIssuers: process.env.CHIO_TRUSTED_ISSUERS,
    routes: [{ method: "GET", path: "/read", server_id: "files", tool_name: "read" }],
    authorize: createAuthority({ revocations: (id) => revoked.has(id) }),
    public: ["/health"],
  }),
);
app.get("/health", async () => "ok\n");
app.get("/read", async (request) => `read ${request.capgate.call.arguments.path}\n`);

await app.listen({ host: "127.0.0.1", port: process.env.PORT ?? 3000 });
