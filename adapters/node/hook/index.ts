// Apart from the adapter's index, so that the hook starts without the proxy's code.

export { isInside } from "../disk/is-inside.ts";
export { stateFolder } from "../disk/state-folder.ts";
export { openLineFile } from "../proxy/line-file.ts";
export { decideToolUse, type HookAnswer } from "./decide.ts";
export { readEvent } from "./event.ts";
export { withFoldersAbove } from "./host-files.ts";
