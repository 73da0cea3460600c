// Puts the proxy together: the token, the authority, the pipeline and the servers.

import { join } from "node:path";
import { InputError, quoteName, type Scope } from "#core";
import { createAuthority } from "../../../host/authority/authority.ts";
import type { Authority } from "../../../host/authority/contract.ts";
import { memoryStore } from "../../../host/authority/stores/memory.ts";
import type { Log } from "../../../host/gate/decision-log.ts";
import { createRouter, ROUTER_OPTIONS } from "../../../host/gate/router-settings.ts";
import { splitOptions } from "../../../host/gate/settings.ts";
import { openAuthority } from "../config/authority.ts";
import { onThisDisk } from "../disk/on-this-disk.ts";
import { stateFolder } from "../disk/state-folder.ts";
import { fileStore } from "../disk/store/file-store.ts";
import type { Sink } from "../peer.ts";
import { type AttemptContext, deferAsk, withAttempts } from "./attempt.ts";
import { DiskHints } from "./disk-hints.ts";
import { type GateClient, judgeBy } from "./judge.ts";
import { LivePolicy } from "./live-policy.ts";
import { logOf } from "./log.ts";
import { everythingOn, observing } from "./observe.ts";
import type { GivenToken, ProxyOptions } from "./options.ts";
import { recording } from "./record.ts";
import { type Credential, needsProofs, newRunKey, selfSigned } from "./run-key.ts";
import { grants, serversIn, serversOf } from "./servers.ts";
import { Session } from "./session.ts";

const ASK_TIMEOUT_MS = 300_000;

/** Starts the servers last, so that a mistake leaves nothing to end. @throws {InputError} */
export async function assemble(options: ProxyOptions, toClient: Sink): Promise<Session> {
  const { config, token, observe, record, warn } = options;
  const key = await newRunKey();
  const policy = options.policy && (await LivePolicy.open(options.policy, key));
  const log = logOf(options);
  const ownGate = gateOf(options, [key.publicKey], log);
  const gate = token
    ? gateOf(options, trustFor(options, token), log)
    : { ...ownGate, grantedBy: "the policy" };
  const scope = token ? await verifiedScope(gate, token) : policy?.scope;
  const servers = serversOf(options, scope);
  const configured = config && openAuthority(config.authority, { fileStore, warn }).options;

  const hints = new DiskHints(servers.endpoint);
  const files = [...options.files, stateFolder()];
  const secrets = [...options.secretFiles, ...(config?.files ?? [])];
  const disk = {
    ...servers,
    isReadOnly: hints.isReadOnly,
    roots: hints.roots,
    protectedFiles: () => files,
    secretFiles: () => secrets,
  };
  const clientOf = (
    of: GateClient["gate"],
    credential: Credential,
    ready: Authority<AttemptContext>,
  ): GateClient => ({
    gate: { ...of, authorize: withAttempts(onThisDisk(ready, disk)) },
    server: servers.endpoint,
    credential,
  });

  const inMemory = createAuthority({ revocations: false, store: memoryStore(), ask: deferAsk });
  let gateClient = policy && clientOf(gate, policy, policy.withLastingCounts(inMemory));
  if (token) {
    const store = configured?.store ?? fileStore(join(stateFolder(), "counts"));
    const ready = createAuthority({ revocations: false, ...configured, store, ask: deferAsk });
    gateClient = clientOf(gate, { token: () => token.text, signer: token.key }, ready);
  }
  const everything = selfSigned(key, everythingOn(servers.names), "observe");
  if (!gateClient && !observe) throw new InputError("give --policy, or --token with --trust");
  const judge =
    gateClient && !observe
      ? judgeBy(gateClient)
      : observing(
          gateClient,
          clientOf({ ...ownGate, grantedBy: "--observe" }, everything, inMemory),
          warn,
        );

  const isUnnamed = !gateClient && options.address && options.server === undefined;
  let ownName: string | undefined;
  const session = new Session({
    judge: record ? recording(judge, servers.endpoint, record, () => ownName) : judge,
    open: servers.open,
    toClient,
    asking: {
      ask: configured?.ask,
      timeoutMs: options.askTimeoutMs ?? configured?.askTimeoutMs ?? ASK_TIMEOUT_MS,
    },
    hints,
    onServerName(name) {
      if (isUnnamed) ownName ??= options.defaultServerName(name);
    },
    limits: gate.limits,
    isEditable: policy !== undefined,
    log,
    warn,
  });

  const warnOfUnnamed = (now: Scope | undefined): void => {
    for (const name of servers.names.filter((each) => now && !grants(serversIn(now), each)))
      warn(`nothing is granted on the server ${quoteName(name)}, so all of its tools are denied`);
  };
  warnOfUnnamed(scope);
  policy?.on("saved", (hasChanged) => {
    warn(`${options.policy?.file} was saved, and is in force`);
    warnOfUnnamed(policy.scope);
    session.onSaved(hasChanged);
  });
  policy?.on("broken", (why) => {
    const warning = `the last good policy stays in force, since its file cannot be used: ${why}`;
    warn(warning);
    session.tell(warning);
  });
  return session;
}

/** Of the configuration's options, those about HTTP have nothing to act on here. */
function gateOf({ config }: ProxyOptions, trustedIssuers: unknown, log: Log) {
  const { mcp, upstream, memoryBytes, enforces, ...given } = config?.gate ?? {};
  if (given.mediator !== undefined)
    throw new InputError("the proxy is its own authority, so its configuration takes no mediator");
  const gate = createRouter<AttemptContext>(
    ...splitOptions(ROUTER_OPTIONS, { ...given, trustedIssuers, log }),
  );
  return { ...gate, sendsOnlyText: true };
}

function trustFor({ config }: ProxyOptions, token: GivenToken): unknown[] {
  const keys = [token.trustedIssuers, config?.gate.trustedIssuers ?? []].flat();
  if (keys.length === 0) throw new InputError("--token needs --trust, the key of its issuer");
  return keys;
}

/** A token that can pass no message is a mistake to report at once. */
async function verifiedScope(gate: GateClient["gate"], { text, key }: GivenToken): Promise<Scope> {
  const { verified, rejection } = await gate.identify(text, {});
  if (verified === undefined) throw new InputError(`the token is not valid: ${rejection?.reason}`);
  if (key && key.publicKey !== verified.token.subject)
    throw new InputError("--key is not the key of the token's subject");
  if (!key && needsProofs(verified))
    throw new InputError("the token needs proofs, so give its subject's private key with --key");
  return verified.token.scope;
}
