/** Aliases for esbuild that put the sources in place of dist/, for tools that instrument them. */
export const SOURCES = {
  capgate: "./host/public.ts",
  "capgate/chio": "./adapters/chio/public.ts",
  "capgate/shell/client": "./host/shell-client/public.ts",
  "capgate/policy": "./host/issuing/policy/public.ts",
  "capgate/core": "./core/public.ts",
  "#core": "./core/index.ts",
  "capgate/worker": "./adapters/worker/public.ts",
  "#platform": "./host/crypto/platform-node.ts",
};
