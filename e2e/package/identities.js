// Run where the package is installed, with its entries as arguments. Prints which classes several of
// them export, which of those differ, and which calls throw an error that is not of its class.

const entries = await Promise.all(process.argv.slice(2).map((name) => import(name)));

const classes = new Map();
for (const [name, value] of entries.flatMap(Object.entries)) {
  if (typeof value === "function" && `${value}`.startsWith("class"))
    classes.set(name, [...(classes.get(name) ?? []), value]);
}
const shared = [...classes.keys()].filter((name) => classes.get(name).length > 1);
const differing = shared.filter((name) => new Set(classes.get(name)).size > 1);

// No entry exports this class, but each must throw the core's own.
const { LimitError } = await import("./node_modules/capgate/dist/core.js");
classes.set("LimitError", [LimitError]);

// One entry's signer is a key for all the others.
const key = await entries[0].createSigner(await entries[0].generateKey());
for (const { createSigner } of entries) await (await createSigner?.(key))?.sign("text");

const MISUSES = {
  createShellClient: [
    "ShellError",
    (create) => create({ url: "http://127.0.0.1", key: " " }).get("a"),
  ],
  verifyAudit: ["InputError", (verify) => verify("{", key.publicKey)],
  signApproval: ["InputError", (sign) => sign({ key, proposal: {} })],
  createSigner: ["InputError", (create) => create("junk")],
  verifyReceipt: ["LimitError", (verify) => verify("[".repeat(1000))],
};
const strangers = [];
for (const [name, value] of entries.flatMap(Object.entries)) {
  if (!Object.hasOwn(MISUSES, name)) continue;
  const [className, misuse] = MISUSES[name];
  const error = await (async () => misuse(value))().catch((thrown) => thrown);
  if (!classes.get(className).every((each) => error instanceof each)) strangers.push(name);
}
console.log(JSON.stringify({ shared, differing, strangers }));
