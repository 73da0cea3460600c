const [token, key, call] = JSON.parse(process.argv[2]);
const start = performance.now();
const { PublicKey, SignatureAlgorithm } = await import("@biscuit-auth/biscuit-wasm");
const { verifyAndAuthorize } = await import("../peers/biscuit-job.js");
const rootKey = PublicKey.fromString(key.replace("ed25519/", ""), SignatureAlgorithm.Ed25519);
const isAllowed = verifyAndAuthorize(token, rootKey, call);
const elapsed = performance.now() - start;
console.log(isAllowed ? elapsed : Number.NaN);
