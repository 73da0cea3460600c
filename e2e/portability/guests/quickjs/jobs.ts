import { verifySignature } from "#core";
import { createKernelOn } from "../../../../host/kernel/kernel.ts";
import { messageIn } from "../../../conformance/verify-all.ts";
import { checkAll } from "../../../support/check-all.js";
import { askHost } from "./host.js";

const hostCrypto = {
  sha256: (message) => askHost("sha256", message),
  verify: (check) => askHost("verify", check),
};

export const corpus = (group) => checkAll((options) => createKernelOn(hostCrypto, options), group);

export const signatures = (cases) =>
  cases.map((each) => verifySignature(hostCrypto, each.key, each.signature, messageIn(each)));

export const globals = () => Object.getOwnPropertyNames(globalThis);
