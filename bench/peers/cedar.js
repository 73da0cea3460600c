import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { callNumber, GRANTS } from "../job.js";
import { contestant } from "../measure.js";

const policyOf = ({ server, tool, prefix }) =>
  `permit(principal, action == Action::"${tool}", resource == Server::"${server}") when { context.path like "${prefix}/*" };`;

/** Policy only: Cedar has no token to verify. */
export function cedar() {
  preparsePolicySet("grants", { staticPolicies: GRANTS.map(policyOf).join("\n") });
  return contestant(callNumber, (call) => {
    const answer = statefulIsAuthorized({
      principal: { type: "Agent", id: "agent" },
      action: { type: "Action", id: call.tool_name },
      resource: { type: "Server", id: call.server_id },
      context: call.arguments,
      preparsedPolicySetId: "grants",
      entities: [],
    });
    return answer.response?.decision === "allow";
  });
}
