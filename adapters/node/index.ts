export { openAuthority } from "./config/authority.ts";
export { type Config, readConfig } from "./config/read-config.ts";
export { isInside } from "./disk/is-inside.ts";
export { type DiskOptions, onThisDisk } from "./disk/on-this-disk.ts";
export { stateFolder } from "./disk/state-folder.ts";
export { type FileStore, fileStore } from "./disk/store/file-store.ts";
export type { ServeOptions } from "./serve/options.ts";

/** Apart, so that the proxy starts without an HTTP server's libraries. */
export const loadServe = () => import("./serve/serve.ts");
export { mergedPeer } from "./merged/merged-peer.ts";
export { openLineFile } from "./proxy/line-file.ts";
export { runProxy } from "./proxy/run.ts";
export { environmentFor } from "./transport/process/environment.ts";
