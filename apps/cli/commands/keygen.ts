import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import type { Algorithm } from "#core";
import { generateKey } from "../../../host/public.ts";
import { addCommand, JSON_OPTION } from "../command.ts";
import { Misuse } from "../exit.ts";
import { fileError } from "../input.ts";
import { jsonLine } from "../output.ts";

export function addKeygen(program: Command): void {
  addCommand(program, "keygen", {
    summary: "Write a new private key to a file, and print its public key",
    notes: "The file is readable only by you, and is never overwritten.",
    example: "capgate keygen issuer.pem > issuer.pub",
  })
    .argument("<key file>")
    .option("--algorithm <name>", "ed25519, p256, p384 or hybrid", "ed25519")
    .addOption(JSON_OPTION)
    .action(async (file, { algorithm, json }) => {
      if (file === "-") throw new Misuse("a private key is written to a file, never printed");
      const { publicKey, privateKey } = await generateKey({ algorithm: algorithm as Algorithm });
      await writeFile(file, privateKey, { flag: "wx", mode: 0o600 }).catch((error: unknown) => {
        if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw fileError(file, error);
        // A redirection has already emptied the file of its public key.
        throw new Misuse(
          `${file}: file already exists; \`capgate inspect ${file}\` prints its public key again`,
        );
      });
      console.log(json ? jsonLine({ public_key: publicKey, file }) : publicKey);
    });
}
