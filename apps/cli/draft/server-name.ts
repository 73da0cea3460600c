import { Misuse } from "../exit.ts";
import { canNameTool } from "./accepted.ts";

/** `mcp-servers/everything` gives `everything`, and `github-mcp-server` gives `github`. */
export function defaultServerName(own: string): string {
  const unaccented = own.normalize("NFD").replace(/\p{M}/gu, "");
  const words = unaccented.slice(unaccented.lastIndexOf("/") + 1).match(/[a-z\d]{1,20}/gi) ?? [];
  const telling = words.filter((word) => !/^(?:mcp|server|secure)$/i.test(word));
  return telling.slice(0, 3).join("-").toLowerCase() || "server";
}

export function checkServerFlag(name: string | undefined): void {
  if (name !== undefined && !canNameTool(name))
    throw new Misuse("--server takes a name with no star, comma or white space around it");
}
