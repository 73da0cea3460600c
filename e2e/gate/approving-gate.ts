import worker from "capgate/worker";

const AUTHORIZE = { fetch: () => Response.json(true) };

export default { fetch: (request, env) => worker.fetch(request, { ...env, AUTHORIZE }) };
