// `#platform` for `capgate/pq`, which is `capgate` built once more with this in its place.

import * as classical from "#classical-platform";
import { withPostQuantum } from "./post-quantum.ts";

export const { backend, ed25519Signer, mldsa65Signer } = withPostQuantum(classical);
