// The tools behind `npm start`. They change nothing, and only the shell's binding reaches them.

import { parseJson, stringifyJson } from "#core";

export default {
  async fetch(request: Request): Promise<Response> {
    const operation = new URL(request.url).pathname.slice(1);
    const parameters = parseJson(await request.text());
    const { amount = null } = (parameters ?? {}) as { amount?: unknown };
    const reference = request.headers.get("idempotency-key");
    const result =
      operation === "echo"
        ? parameters
        : { [operation === "pay" ? "paid" : "refunded"]: amount, currency: "USD", reference };
    return new Response(stringifyJson(result), {
      headers: {
        "content-type": "application/json",
        ...(operation === "pay" && { "x-capgate-cost": `${amount} USD` }),
      },
    });
  },
};
