import { Biscuit, KeyPair, SignatureAlgorithm } from "@biscuit-auth/biscuit-wasm";
import { callNumber, fresh, GRANTS } from "../job.js";
import { contestant } from "../measure.js";
import { authorize, verifyAndAuthorize } from "./biscuit-job.js";

const root = new KeyPair(SignatureAlgorithm.Ed25519);
const rootKey = root.getPublicKey();
const EXPIRY = "check if time($now), $now < 2100-01-01T00:00:00Z;";

function tokenAtDepth(depth) {
  const builder = Biscuit.builder();
  builder.addCode(
    GRANTS.map(({ server, tool, prefix }) => `right("${server}", "${tool}", "${prefix}/");`).join(
      "",
    ) + EXPIRY,
  );
  let token = builder.build(root.getPrivateKey());
  for (let hop = 0; hop < depth; hop++) {
    const block = Biscuit.block_builder();
    block.addCode(EXPIRY);
    token = token.appendBlock(block);
  }
  return token;
}

/** Biscuit has no cache, so one token serves for every first sight. */
function firstSeen(depth) {
  const text = tokenAtDepth(depth).toBase64();
  return contestant(
    (serial) => [fresh(text), callNumber(serial)],
    ([token, call]) => verifyAndAuthorize(token, rootKey, call),
  );
}

const verified = tokenAtDepth(0);
const rounds = {
  firstSeen: firstSeen(0),
  depth3: firstSeen(3),
  authorizeOnly: contestant(callNumber, (call) => authorize(verified, call)),
};

process.on("message", async (name) => process.send(await rounds[name]()));
process.send({ token: verified.toBase64(), key: rootKey.toString() });
