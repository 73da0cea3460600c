// Calls the default export of the module named, with JSON from standard input, and prints the result.

import process from "node:process";
import { json } from "node:stream/consumers";

const { default: main } = await import(process.argv[2]);
process.stdout.write(JSON.stringify(await main(await json(process.stdin))));
