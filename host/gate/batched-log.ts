// The middleware's log in Node, where writing each line by itself costs more than checking its call.

import type { Log } from "./decision-log.ts";

let batch = "";
let isWatchingExit = false;

/** Writes the lines of one turn of the event loop together, at its end. */
export const batchedLog: Log = (entry) => {
  if (!isWatchingExit) process.on("exit", flush);
  isWatchingExit = true;
  if (batch === "") setImmediate(flush);
  batch += `\n${JSON.stringify(entry)}`;
};

function flush(): void {
  if (batch !== "") console.log(batch.slice(1));
  batch = "";
}
