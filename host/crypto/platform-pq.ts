// `#platform` for `capgate/pq`, which is `capgate` built once more with this in its place.

import { platform as classical } from "#classical-platform";
import { withPostQuantum } from "./post-quantum.ts";

export const platform = withPostQuantum(classical);
export const { backend, ed25519Signer } = platform;
