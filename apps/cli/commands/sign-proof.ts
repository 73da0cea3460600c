import type { Command } from "commander";
import * as shell from "../../../host/shell-client/public.ts";
import { addCommand } from "../command.ts";
import { readJsonFlag, readKeyFile, readText } from "../input.ts";
import { jsonLine } from "../output.ts";

export function addSignProof(program: Command): void {
  addCommand(program, "sign-proof", {
    summary: "Sign a DPoP proof for one call, with the key of the token's subject",
    notes: "It prints the proof as JSON. A proof is good once, for five minutes.",
    example: `capgate sign-proof token.json --key agent.pem --server demo --tool pay --args '{"amount":500}'`,
  })
    .argument("<token file>")
    .requiredOption("--key <file>", "The subject's private key")
    .requiredOption("--server <id>", "The call's server, which the shell calls its actuator")
    .requiredOption("--tool <name>", "The call's tool, or operation")
    .option("--args <json|@file|->", "The call's arguments", "{}")
    .action(async (file, { key, server, tool, args }) => {
      const proof = await shell.signProof({
        key: await readKeyFile(key),
        capability: await readText(file),
        call: { server_id: server, tool_name: tool, arguments: await readJsonFlag(args, "args") },
      });
      console.log(jsonLine(proof));
    });
}
