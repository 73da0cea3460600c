import step from "./first-sight.js";

export default { fetch: async (request) => Response.json(await step(await request.json())) };
