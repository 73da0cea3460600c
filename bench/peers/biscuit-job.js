import { AuthorizerBuilder, Biscuit } from "@biscuit-auth/biscuit-wasm";

export function authorize(token, { server_id, tool_name, arguments: { path } }) {
  const builder = new AuthorizerBuilder();
  builder.addCodeWithParameters(
    "call({server}, {tool}, {path}); time({now}); allow if call($s, $t, $p), right($s, $t, $prefix), $p.starts_with($prefix);",
    { server: server_id, tool: tool_name, path, now: { date: new Date().toISOString() } },
    {},
  );
  const authorizer = builder.buildAuthenticated(token);
  const policy = authorizer.authorizeWithLimits({ max_time_micro: 1_000_000 });
  authorizer.free();
  return policy === 0;
}

export function verifyAndAuthorize(text, rootKey, call) {
  const token = Biscuit.fromBase64(text, rootKey);
  const isAllowed = authorize(token, call);
  token.free();
  return isAllowed;
}
