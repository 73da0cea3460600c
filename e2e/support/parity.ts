import { readFileSync } from "node:fs";

/** For `serveFiles`: `/check.js` answers a group of the corpus in a page, `/through-worker.js` in a Web Worker. */
export const PAGE_FILES = {
  "/check-all.js": readFileSync("e2e/support/check-all.js", "utf8"),
  "/check.js": `
    import { createKernel } from "./browser.js";
    import { checkAll } from "./check-all.js";
    export default (group) => checkAll(createKernel, group);`,
  "/in-worker.js": `import check from "./check.js"; onmessage = async ({ data }) => postMessage(await check(data));`,
  "/through-worker.js": `
    export default (group) => new Promise((resolve, reject) => {
      const worker = new Worker("/in-worker.js", { type: "module" });
      Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }).postMessage(group);
    });`,
};
