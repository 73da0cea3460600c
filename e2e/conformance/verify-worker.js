import verifyAll from "./verify-all.js";

export default { fetch: async (request) => Response.json(await verifyAll(await request.json())) };
