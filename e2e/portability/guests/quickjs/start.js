// Takes away what `qjs` adds to the language, and the language's own clock and chance, before the
// core is loaded.

import { askHost, tellHost } from "./host.js";

const [, job] = scriptArgs;
for (const name of ["print", "console", "scriptArgs", "performance", "__loadScript", "Date"])
  delete globalThis[name];
delete Math.random;

const jobs = await import("./jobs.js");
tellHost("finish", await jobs[job](askHost("input")));
