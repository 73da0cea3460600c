// `capgate/worker`: the default export is a Worker configured by its variables.

import { messageOf } from "capgate/core";
import { EVALUATE_PATH, parseEnvelope, readEnvelope } from "../common/http/envelope.ts";
import { asRefusal, Refusal } from "../common/http/refusal.ts";
import { createKernel } from "../common/index.ts";
import type { Kernel } from "../common/kernel.ts";
import { optionsFromVariables, type Variables } from "../common/variables.ts";
import { readBody } from "./read-body.ts";

const kernels = new WeakMap<Variables, Kernel>();

function kernelFor(variables: Variables): Kernel {
  try {
    const kernel = kernels.get(variables) ?? createKernel(optionsFromVariables(variables));
    kernels.set(variables, kernel);
    return kernel;
  } catch (error) {
    throw new Refusal(500, "invalid_configuration", messageOf(error));
  }
}

export default {
  async fetch(request: Request, variables: Variables): Promise<Response> {
    try {
      if (request.method !== "POST" || new URL(request.url).pathname !== EVALUATE_PATH) {
        throw new Refusal(404, "not_found", `the only route is POST ${EVALUATE_PATH}`);
      }
      const kernel = kernelFor(variables);
      const envelope = parseEnvelope(
        await readBody(request, kernel.limits.argumentBytes),
        kernel.limits,
      );
      const { token, call } = readEnvelope(envelope, (name) => request.headers.get(name));
      return Response.json(await kernel.check(token, call));
    } catch (error) {
      const refusal = asRefusal(error);
      return Response.json(refusal, { status: refusal.status });
    }
  },
};
