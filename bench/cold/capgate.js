const [token, key, call] = JSON.parse(process.argv[2]);
const start = performance.now();
const { createKernel } = await import("../../dist/node.js");
const { code } = await createKernel({ trustedIssuers: [key] }).check(token, call);
const elapsed = performance.now() - start;
console.log(code === "capability_only" ? elapsed : Number.NaN);
