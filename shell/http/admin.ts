// Configuration, revocation and the stop.

import { anyJson, InputError, record, text, withDefault } from "#core";
import type { ShellStatus } from "../../host/shell-client/action.ts";
import { endpointFault } from "../config/endpoint.ts";
import { shortText } from "../config/shapes.ts";
import { type Key, principalOf } from "../store/keys.ts";
import type { Configuration, DocumentName } from "../store/settings.ts";
import type { Tenant } from "../tenant.ts";
import { json } from "./responses.ts";
import { type Route, route } from "./route.ts";

function status({ tenant, key }: { tenant: Tenant; key: Key }): Response {
  const { settings } = tenant;
  const { policy_hash, catalog_hash } = settings.configuration;
  return json({
    tenant: tenant.name,
    principal: principalOf(key),
    subject: key.role === "agent" ? key.subject : undefined,
    keeps_own_key: key.role === "approver" ? key.seed === undefined : undefined,
    kernel_key: tenant.notary.publicKey,
    policy_hash,
    catalog_hash,
    emergency_stop: settings.get("emergency_stop") ?? null,
    integrity_latch: settings.get("integrity_latch") ?? null,
    schema_version: tenant.database.identity().schema_version,
  } satisfies ShellStatus);
}

/** Mistakes that would otherwise show only when a call is denied, or a notice never comes. */
function referenceFault(
  { variables }: Tenant,
  { policy, catalog }: Configuration,
): string | undefined {
  for (const [name, { webhook }] of policy.review_routes) {
    const fault = webhook && endpointFault(webhook, variables);
    if (fault !== undefined) return `the webhook of ${name}: ${fault}`;
  }
  for (const [name, actuator] of catalog.actuators) {
    const fault = endpointFault(actuator, variables);
    if (fault !== undefined) return `actuator ${name}: ${fault}`;
    for (const [operation, { review_route: route }] of actuator.operations) {
      if (route !== undefined && !policy.review_routes.has(route))
        return `${name}/${operation} names the review route ${route}, which the policy does not have`;
    }
  }
  return undefined;
}

function documentRoutes(name: DocumentName): Route[] {
  return [
    route(`GET /v1/admin/${name}`, ["admin"], ({ tenant }) => json(tenant.settings.document(name))),
    route(`PUT /v1/admin/${name}`, ["admin"], (exchange) => {
      const { tenant } = exchange;
      const document = exchange.body();
      // An empty body must not pass for an empty catalog.
      if (name === "catalog") record({ actuators: anyJson }, "drop")(document);
      const fault = referenceFault(tenant, tenant.settings.preview({ [name]: document }));
      if (fault !== undefined) throw new InputError(fault);
      tenant.settings.setDocument(name, document);
      return status(exchange);
    }),
  ];
}

export const ADMIN_ROUTES = [
  route("GET /v1/status", ["agent", "approver", "admin"], status),
  ...documentRoutes("policy"),
  ...documentRoutes("catalog"),
  route("GET /v1/admin/revocations", ["admin"], ({ tenant }) =>
    json({ revocations: tenant.tokens.revocations() }),
  ),
  route("POST /v1/admin/revocations", ["admin"], ({ tenant, body }) => {
    const { capability_id } = record({ capability_id: text })(body());
    tenant.tokens.revoke(capability_id, tenant.now());
    return json({ capability_id, revoked: true });
  }),
  route("GET /v1/admin/budgets", ["admin"], ({ tenant, query }) => {
    const { capability_id } = record({ capability_id: text })(Object.fromEntries(query));
    return json({ budgets: tenant.ledger.budgetsOf(capability_id) });
  }),
  route("POST /v1/admin/stop", ["admin"], (exchange) => {
    const { reason } = record({ reason: withDefault(shortText(1024), "stopped") })(exchange.body());
    exchange.tenant.settings.set("emergency_stop", reason);
    return status(exchange);
  }),
  route("POST /v1/admin/resume", ["admin"], (exchange) => {
    exchange.tenant.settings.clear("emergency_stop");
    exchange.tenant.settings.clear("integrity_latch");
    return status(exchange);
  }),
];
