import verifyAll from "./verify-all.ts";

export default { fetch: async (request) => Response.json(await verifyAll(await request.json())) };
