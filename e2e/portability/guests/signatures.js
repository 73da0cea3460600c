import { verifySignature } from "capgate/core";
import { nodeBackend } from "../../../adapters/common/crypto/node.ts";
import verifyAll, { messageIn } from "../../conformance/verify-all.js";

export default async (cases) => ({
  ...(await verifyAll(cases)),
  nodeCrypto: cases.map((each) =>
    verifySignature(nodeBackend, each.key, each.signature, messageIn(each)),
  ),
});
