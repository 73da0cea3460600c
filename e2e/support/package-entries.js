// The package as a runtime's own export conditions resolve it, for a folder that has its own
// package.json and so cannot import `capgate` by name.

export { createKernel } from "capgate";
export { createGate } from "capgate/worker";
