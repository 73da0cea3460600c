import { verifySignature } from "#core";
import { nodeBackend } from "../../../host/crypto/node.ts";
import verifyAll, { messageIn } from "../../conformance/verify-all.ts";

export default async (cases) => ({
  ...(await verifyAll(cases)),
  nodeCrypto: cases.map((each) =>
    verifySignature(nodeBackend, each.key, each.signature, messageIn(each)),
  ),
});
