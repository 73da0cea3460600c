import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { callNumber, GRANTS } from "../job.js";
import { contestant } from "../measure.js";

const policyOf = ({ server, tool, prefix }) =>
  `permit(principal, action == Action::"${tool}", resource == Server::"${server}") when { context.path like "${prefix}/*" };`;

/** Policy only: Cedar has no token to verify. */
export function cedar() {
  return deciding("grants", GRANTS.map(policyOf).join("\n"), callNumber);
}

export function cedarWhen(condition, callOf) {
  return deciding(
    "condition",
    `permit(principal, action, resource) when { ${condition} };`,
    callOf,
  );
}

function deciding(id, staticPolicies, callOf) {
  preparsePolicySet(id, { staticPolicies });
  return contestant(callOf, (call) => {
    const answer = statefulIsAuthorized({
      principal: { type: "Agent", id: "agent" },
      action: { type: "Action", id: call.tool_name },
      resource: { type: "Server", id: call.server_id },
      context: call.arguments,
      preparsedPolicySetId: id,
      entities: [],
    });
    return answer.response?.decision === "allow";
  });
}
