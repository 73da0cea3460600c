// How a call's arguments fail a grant.

import type { Place } from "../json/value.ts";
import type { RuleMiss } from "../rules/miss.ts";

/** The stable name of each way in which arguments can miss a grant. */
export type Cause =
  // Chio's own.
  | "no_path"
  | "path_outside_prefix"
  | "no_host"
  | "host_not_allowed"
  | "string_too_long"
  | "arguments_too_large"
  | "member_missing"
  | "not_a_list_of_names"
  | "name_not_allowed"
  | "undecidable"
  // Added here.
  | "control_character"
  | "network_path"
  | "foreign_separator"
  | "parent_segment"
  | "path_anchored_elsewhere"
  | "host_unreadable"
  | "ambiguous_host"
  | "second_url"
  | "glob_too_wide"
  | "glob_spans_labels"
  | "member_differs"
  | "member_nested"
  | "no_name"
  | "zero_invocations"
  // Of our own tokens.
  | "argument_rule";

export interface Argument {
  readonly place: Place;
  /** The string that a path or domain rule read there. */
  readonly text?: string;
  /** Whether that string is the member's key, and not its value. */
  readonly isKey?: boolean;
}

export interface Miss {
  readonly cause: Cause;
  /** The argument at fault, when it is one in particular. */
  readonly at?: Argument;
  /** For an `argument_rule`: how each of the first few arguments at fault fails its rule. */
  readonly rules?: readonly RuleMiss[];
  /** For an `argument_rule`: whether the grant has `ask`. */
  readonly asks?: boolean;
}
