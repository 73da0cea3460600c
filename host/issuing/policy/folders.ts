// How the folders of two rules lie to each other, as far as that is evident.

import type { Keywords } from "#core";
import { listOf, meets } from "./rules.ts";

/** Whether each folder of `narrow` lies in one of `wide`. */
export function hasFoldersWithin({ under }: Keywords, wide: Keywords): boolean {
  const outer = { under: wide.under ?? [] };
  const isWithin = (folder: string): boolean =>
    meets(folder, outer) &&
    // `docs` is in `.\docs`, but only one of them lets a device's name through.
    (meets(`${folder}/nul`, outer) || !meets(`${folder}/nul`, { under: folder }));
  return under !== undefined && listOf(under).every(isWithin);
}

/** Whether `narrow`, if its folders lie in those of `wide`, refuses all that `wide` excepts. */
export function keepsExceptions(narrow: Keywords, wide: Keywords): boolean {
  const [own, others] = [listOf(narrow.except), listOf(wide.except)];
  const [folders, under] = [listOf(narrow.under), listOf(wide.under)];
  const outer = { under, except: others };
  const hasSameFolders = under.every((each) => folders.includes(each));
  const isKept = (pattern: string): boolean =>
    isAnchored(pattern)
      ? (hasSameFolders && own.includes(pattern)) || liesElsewhere(pattern, folders, under)
      : own.includes(pattern);
  // The last pattern that fits decides, so a `!` is safe only where `wide` has the same order.
  const shared = own.filter((each) => others.includes(each) || isNegated(each));
  const readmitsAlike =
    shared.join("\n") === others.join("\n") && (hasSameFolders || !shared.some(isAnchored));
  return (
    own.length > 0 &&
    (!own.some(isNegated) || readmitsAlike) &&
    others.every((each) => isNegated(each) || isKept(each)) &&
    folders.every((folder) => meets(folder, outer) && meets(folder.replaceAll("\\", "/"), outer))
  );
}

function isNegated(pattern: string): boolean {
  return pattern.startsWith("!");
}

function isAnchored(pattern: string): boolean {
  return /[/\\][^/\\]/.test(pattern);
}

/** Whether the folders are below those of `under`, and outside the one that the pattern starts with. */
function liesElsewhere(
  pattern: string,
  folders: readonly string[],
  under: readonly string[],
): boolean {
  const first = pattern.split(/[/\\]/).find((name) => name !== "" && name !== ".");
  const [inner, outer] = [{ under: folders }, { under, except: `/${first}` }];
  return !under.some((each) => meets(each, inner)) && folders.every((each) => meets(each, outer));
}

export function haveOtherFolders(one: Keywords, other: Keywords): boolean {
  if (one.under === undefined || other.under === undefined) return false;
  // `.\Docs` and `docs` have paths in common, though neither is written as the other takes it.
  const all = [one.under, other.under].flat();
  const isMixed = new Set(all.map((each) => /^[^\\:]+\\/.test(each))).size > 1;
  const alike = (folders: Keywords["under"]): string[] =>
    listOf(folders).map((each) => (isMixed ? each.replaceAll("\\", "/").toLowerCase() : each));
  const hasNoFolderIn = (inner: Keywords, { under, except }: Keywords): boolean => {
    // Nothing in an excepted folder passes. `!docs/` readmits only what is in `docs`, so it counts whole.
    const patterns = listOf(except).map((each) => each.replace(/(?<=[^/\\])[/\\]+$/, ""));
    const outer = { under: alike(under), ...(except && !isMixed && { except: patterns }) };
    return !alike(inner.under).some((each) => meets(each, outer));
  };
  return hasNoFolderIn(one, other) && hasNoFolderIn(other, one);
}
