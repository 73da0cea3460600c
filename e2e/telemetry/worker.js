// A gate with the real SDK, which answers with all that it has exported and sent upstream.

import { createGate } from "capgate/worker";
import { startSdk } from "./sdk.js";

export default {
  async fetch(request, { OPTIONS }) {
    const sdk = startSdk();
    const upstream = async (sent) =>
      Response.json({ header: sent.headers.get("traceparent"), message: await sent.json() });
    const gate = createGate({ ...OPTIONS, ...sdk.options, authorize: () => true, upstream });
    const sent = await (await gate.fetch(request)).json();
    return Response.json({ sent, spans: sdk.spans(), series: await sdk.series() });
  },
};
