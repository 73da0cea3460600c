// An Express API in which /health is open, and every other request needs a token.

import { createAuthority } from "capgate/authority";
import { capgate } from "capgate/express";
import express from "express";

const revoked = new Set(["a-token-id"]);
const app = express();

app.use(
  capgate({
    trustedIssuers: process.env.CHIO_TRUSTED_ISSUERS,
    routes: [{ method: "GET", path: "/read", server_id: "files", tool_name: "read" }],
    authorize: createAuthority({ revocations: (id) => revoked.has(id) }),
    public: ["/health"],
  }),
);
app.get("/health", (_, res) => res.type("text").send("ok\n"));
app.get("/read", (req, res) => res.type("text").send(`read ${req.capgate.call.arguments.path}\n`));

app.listen(process.env.PORT ?? 3000, "127.0.0.1");
