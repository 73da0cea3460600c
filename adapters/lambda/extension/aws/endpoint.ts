// Where DynamoDB is, by the variables that AWS's own clients read.

/** AWS's separate clouds, by how their regions start: the usual domain, and the one with IPv6. */
const DOMAINS: readonly (readonly [string, string, string])[] = [
  ["cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"],
  ["eusc-", "amazonaws.eu", "api.amazonwebservices.eu"],
  ["eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"],
  ["us-iso-", "c2s.ic.gov", "api.aws.ic.gov"],
  ["us-isob-", "sc2s.sgov.gov", "api.aws.scloud"],
  ["us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"],
];

export interface Endpoint {
  readonly url: URL;
  readonly region: string;
}

export function dynamoDbEndpoint(env: NodeJS.ProcessEnv): Endpoint {
  const region = env.AWS_REGION ?? "";
  // It becomes part of the host that is sent the session token.
  if (!/^[a-z\d-]+$/i.test(region)) throw new Error("AWS_REGION must name a region");
  const given =
    env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS !== "true" &&
    (env.AWS_ENDPOINT_URL_DYNAMODB || env.AWS_ENDPOINT_URL);
  return { url: new URL(given || `https://${hostIn(region, env)}`), region };
}

function hostIn(region: string, env: NodeJS.ProcessEnv): string {
  const [, domain = "amazonaws.com", dualStackDomain = "api.aws"] =
    DOMAINS.find(([start]) => region.startsWith(start)) ?? [];
  const isDualStack = env.AWS_USE_DUALSTACK_ENDPOINT === "true";
  // GovCloud's usual host is its FIPS host.
  const isFipsApart =
    env.AWS_USE_FIPS_ENDPOINT === "true" && (isDualStack || !region.startsWith("us-gov-"));
  return `dynamodb${isFipsApart ? "-fips" : ""}.${region}.${isDualStack ? dualStackDomain : domain}`;
}
