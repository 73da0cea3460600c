import { readToken } from "capgate/core";
import { fileName, saveJson } from "../../download.ts";
import { delegate, generateKey, issue, type KeyPair } from "../../index.ts";
import { announce, button, byId, el, fill, onSubmit, problem } from "../dom.ts";
import { READ, READ_DOCS } from "../examples.ts";
import { type Fields, readField } from "../fields.ts";
import { pretty } from "../format.ts";
import { tokenView } from "../views/token.ts";
import { inspect } from "./inspect.ts";
import { onShow } from "./tabs.ts";

/** Kept in memory only, and never shown. */
let keys: Promise<[issuer: KeyPair, agent: KeyPair]>;
let parent = "";

export function startPlayground(): void {
  byId("scope").value = pretty({ grants: [READ] });
  byId("child-scope").value = pretty({ grants: [READ_DOCS] });
  onShow("playground", makeKeys, { once: true });
  byId("new-keys").onclick = makeKeys;
  onSubmit("issue", () => attempt("Not issued", issueToken));
  onSubmit("delegate", () => attempt("Not delegated", delegateToken));
}

async function makeKeys(): Promise<void> {
  keys = Promise.all([generateKey(), generateKey()]);
  const [issuer, agent] = await keys;
  byId("issuer-key").value = issuer.publicKey;
  byId("subject-key").value = agent.publicKey;
  byId("delegate").hidden = true;
  fill(byId("issued"), el("p.card.empty", "Issue a token, and it is shown here."));
}

async function issueToken(): Promise<Fields> {
  const [issuer, agent] = await keys;
  const subject = byId("subject-key").value.trim();
  const ttl = readField("lifetime", (minutes) => {
    if (/^[1-9]\d{0,6}$/.test(minutes)) return Number(minutes) * 60;
    throw new RangeError("expected a whole number from 1 to 9,999,999");
  });
  parent = await issue({ key: issuer.privateKey, subject, scope: byId("scope").value, ttl });
  // Only the subject can delegate, and the page has no key but its own agent's.
  byId("delegate").hidden = subject !== agent.publicKey;
  return { token: parent, issuers: issuer.publicKey };
}

async function delegateToken(): Promise<Fields> {
  const [issuer, agent] = await keys;
  const token = await delegate({
    parent,
    key: agent.privateKey,
    issuerKey: issuer.privateKey,
    subject: (await generateKey()).publicKey,
    scope: byId("child-scope").value,
  });
  return { token, parent, issuers: issuer.publicKey };
}

async function attempt(failure: string, sign: () => Promise<Fields>): Promise<void> {
  const result = byId("issued");
  try {
    const fields = await sign();
    const { token = "" } = fields;
    const actions = el(
      "div.actions",
      button("Try a call with it", () => inspect({ ...fields, ...callFor(token) })),
      button("Save as a file", () => saveJson(fileName(["token"]), `${token}\n`)),
    );
    fill(result, tokenView(token, Date.now() / 1000, undefined, actions));
    announce("The token is signed");
  } catch (error) {
    fill(result, problem(failure, error));
  }
  result.firstElementChild?.firstElementChild?.scrollIntoView({ block: "nearest" });
}

/** A first call to try, on the first grant. */
function callFor(token: string): Fields {
  const [grant] = readToken(token).scope.grants ?? [];
  const prefix = grant?.constraints?.findLast(({ type }) => type === "path_prefix")?.value;
  const args = prefix ? { path: `${prefix}/notes.txt`.replace("//", "/") } : {};
  return { server: grant?.server_id, tool: grant?.tool_name, arguments: pretty(args) };
}
