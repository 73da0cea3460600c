// One HTTP request as each of AWS's front ends would hand it to a function.

function parts({ method = "POST", url, headers = [], body }) {
  const [path, rawQuery = ""] = url.split("?");
  const isBase64Encoded = body instanceof Uint8Array;
  return {
    method,
    path,
    rawQuery,
    headers,
    decoded: [...new URLSearchParams(rawQuery)],
    undecoded: rawQuery ? rawQuery.split("&").map((pair) => pair.split("=")) : [],
    content: {
      isBase64Encoded,
      body: isBase64Encoded ? Buffer.from(body).toString("base64") : body,
    },
  };
}

function grouped(pairs, finish = (values) => values) {
  const groups = new Map();
  for (const [name, value] of pairs) groups.set(name, [...(groups.get(name) ?? []), value]);
  return Object.fromEntries([...groups].map(([name, values]) => [name, finish(values)]));
}

const inLowerCase = (pairs) => pairs.map(([name, value]) => [name.toLowerCase(), value]);

/** An HTTP API decodes the path, and a Function URL does not. */
function v2(request, stage, service) {
  const { method, path, rawQuery, headers, decoded, content } = parts(request);
  return {
    version: "2.0",
    rawPath:
      (stage === "$default" ? "" : `/${stage}`) +
      (service === "execute-api" ? decodeURIComponent(path) : path),
    rawQueryString: rawQuery,
    headers: grouped(inLowerCase(headers), String),
    ...(rawQuery && { queryStringParameters: grouped(decoded, String) }),
    requestContext: { stage, domainName: `id.${service}.region.test`, http: { method } },
    ...content,
  };
}

export const FRONT_ENDS = {
  "API Gateway v1"(request) {
    const { method, path, rawQuery, headers, decoded, content } = parts(request);
    return {
      httpMethod: method,
      path,
      headers: Object.fromEntries(headers),
      multiValueHeaders: grouped(headers),
      queryStringParameters: rawQuery ? Object.fromEntries(decoded) : null,
      multiValueQueryStringParameters: rawQuery ? grouped(decoded) : null,
      requestContext: { stage: "notes" },
      ...content,
    };
  },
  "API Gateway v2": (request) => v2(request, "prod", "execute-api"),
  "a Function URL": (request) => v2(request, "$default", "lambda-url"),
  "a load balancer"(request) {
    const { method, path, headers, undecoded, content } = parts(request);
    return {
      httpMethod: method,
      path,
      multiValueHeaders: grouped(headers),
      multiValueQueryStringParameters: grouped(undecoded),
      requestContext: { elb: {} },
      ...content,
    };
  },
};
