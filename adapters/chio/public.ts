// `capgate/chio`: the functions of Chio's WebAssembly binding, under its names and with its errors.
// As there, the caller supplies trust and time, so never pass in JSON that came over a network.

export { evaluate, verify_capability, verify_capability_with_context } from "./capabilities.ts";
export { mint_signing_seed_hex } from "./keys.ts";
export {
  sign_receipt,
  sign_receipt_relaying_trusted_body,
  verify_receipt,
  verifyReceiptHex,
} from "./receipts.ts";

/** Stands in for the binding's loader. There is no WebAssembly to load. */
export default function init(_source?: unknown): Promise<void> {
  return Promise.resolve();
}
