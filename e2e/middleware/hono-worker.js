import { capgate } from "capgate/hono";
import { Hono } from "hono";
import { HONO_READERS, honoApi } from "./notes-api.js";

let app;

export default {
  fetch(request, env, context) {
    const authorize = ({ call, waitUntil }) => {
      waitUntil(Promise.resolve());
      return call.arguments.id !== "declined";
    };
    const options = { ...JSON.parse(env.OPTIONS), authorize };
    app ??= honoApi(new Hono(), HONO_READERS.raw, capgate(options));
    return app.fetch(request, env, context);
  },
};
