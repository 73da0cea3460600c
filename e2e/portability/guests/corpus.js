import { createKernel as createWebKernel } from "../../../dist/web.js";
import { checkAll } from "../../support/check-all.js";
import { createKernel } from "../../support/package-entries.js";

export default async (group) => ({
  byName: await checkAll(createKernel, group),
  onWebCrypto: await checkAll(createWebKernel, group),
});
