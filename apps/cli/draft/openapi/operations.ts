// A document's operations, each with its full path and its tool's name.

import { quoteName } from "#core";
import { groupBy } from "../../../../host/issuing/index.ts";
import { Misuse } from "../../exit.ts";
import type { Schema } from "../init/schema.ts";
import { type ApiDocument, listOf, objectOf, textOf, Unservable } from "./document.ts";
import { type Segment, segmentsOf } from "./segments.ts";

export interface Operation {
  readonly method: string;
  /** As the document lists it. */
  readonly path: string;
  /** With the server's path before it. */
  readonly fullPath: string;
  readonly segments: readonly Segment[];
  readonly toolName: string;
  readonly tags: readonly string[];
  readonly own: Schema;
  /** The path's, and then its own. */
  readonly parameters: readonly unknown[];
}

/** The tool of the routes that only keep requests away from other routes. */
export const LEFT_OUT_TOOL = "left_out";

const METHODS = /^(?:get|head|post|put|patch|delete|options|trace|query)$/i;

/** @param basePath In place of the one that the document gives. @throws {Misuse} */
export function operationsIn(document: ApiDocument, basePath: string | undefined): Operation[] {
  const { root } = document;
  const paths = Object.entries(objectOf(root.paths)).filter(([path]) => !path.startsWith("x-"));
  if (typeof objectOf(root.paths).$ref === "string")
    paths.splice(0, paths.length, ...Object.entries(pathItem(document, "paths", root.paths)));
  return withToolNames(
    paths.flatMap(([path, written]) => {
      const item = pathItem(document, path, written);
      return [
        ...Object.entries(item).filter(([name]) => METHODS.test(name)),
        ...Object.entries(objectOf(item.additionalOperations)),
      ].map(([method, operation]) => {
        const own = pathItem(document, path, operation);
        const [server] = [own, item, root].flatMap(({ servers }) => listOf(servers));
        const base = basePath ?? (server ? pathOfServer(objectOf(server)) : textOf(root.basePath));
        const fullPath = `/${base}/${path}`.replace(/\/+/g, "/");
        return {
          method: method.toUpperCase(),
          path,
          fullPath,
          segments: segmentsOf(fullPath.replace(/[?#].*/s, "")),
          tags: listOf(own.tags).map(textOf),
          own,
          parameters: [...listOf(item.parameters), ...listOf(own.parameters)],
        };
      });
    }),
  );
}

/** Without it, nothing says which requests to keep from the other routes. */
function pathItem(document: ApiDocument, path: string, written: unknown): Schema {
  try {
    return document.follow(written);
  } catch (error) {
    if (!(error instanceof Unservable)) throw error;
    throw new Misuse(`the operations of ${quoteName(path)} cannot be read: ${error.message}`);
  }
}

/** The URL may be relative, may lack its scheme, and may start with a variable for its origin. */
function pathOfServer({ url, variables }: Schema): string {
  return textOf(url)
    .trim()
    .replace(/\{([^{}]*)\}/g, (written, name: string) => {
      const value = objectOf(objectOf(variables)[name]).default;
      return value === undefined ? written : textOf(value);
    })
    .replace(/[?#].*/s, "")
    .replace(/^[^/]*\/\/[^/]*|^(?![\w-]*(?:\/|$)|v\d)[^/]*/, "");
}

/** An `operationId` that is missing or repeated gives way to the method and the path. */
function withToolNames(operations: readonly Omit<Operation, "toolName">[]): Operation[] {
  const idOf = ({ own }: Pick<Operation, "own">): string => asToolName(textOf(own.operationId));
  const byId = groupBy(operations, idOf);
  const taken = new Set([LEFT_OUT_TOOL, ...byId.keys()]);
  const counts = new Map<string, number>();
  return operations.map((operation) => {
    const id = idOf(operation);
    if (id !== "" && id !== LEFT_OUT_TOOL && byId.get(id)?.length === 1)
      return { ...operation, toolName: id };
    const { method, path } = operation;
    const stem = asToolName(`${method.toLowerCase()} ${path.replaceAll("/", " ")}`);
    let toolName = stem;
    while (taken.has(toolName)) {
      counts.set(stem, (counts.get(stem) ?? 1) + 1);
      toolName = `${stem}_${counts.get(stem)}`;
    }
    taken.add(toolName);
    return { ...operation, toolName };
  });
}

/** It has no `__`, which parts a server's name from a tool's. */
function asToolName(text: string): string {
  const words = text.slice(0, 120).match(/[\p{L}\p{M}\p{N}./-]+/gu) ?? [];
  return words.join("_");
}

/** Such as `GET /pets/{id}`. */
export function labelOf({ method, fullPath }: Operation): string {
  return `${method} ${fullPath}`;
}
