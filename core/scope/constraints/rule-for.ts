// Every constraint that a call's arguments decide. A new one takes its shape in token/format.ts, a
// file in this folder with its `Rule` and `Collector`, a case below, and its causes in ../miss.ts.
// explain/ then wants words for those causes, and a way to merge two such constraints.

import type { Constraint } from "../../token/format.ts";
import { AudienceCollector, allowlistRule, StoreCollector } from "./allowlist.ts";
import { customRule } from "./custom.ts";
import { domainExactRule, domainGlobRule } from "./domain.ts";
import { PathPrefixRule } from "./path-prefix.ts";
import type { Rule } from "./rule.ts";
import { maxArgsSizeRule, maxLengthRule } from "./size.ts";

/** The rule for each of the eight constraints that arguments decide; the other sixteen have none. */
export function ruleFor(constraint: Constraint): Rule | undefined {
  switch (constraint.type) {
    case "path_prefix":
      return new PathPrefixRule(constraint.value);
    case "domain_exact":
      return domainExactRule(constraint.value);
    case "domain_glob":
      return domainGlobRule(constraint.value);
    case "max_length":
      return maxLengthRule(constraint.value);
    case "max_args_size":
      return maxArgsSizeRule(constraint.value);
    case "custom":
      return customRule(constraint.value);
    case "audience_allowlist":
      return allowlistRule(constraint.value, AudienceCollector);
    case "memory_store_allowlist":
      return allowlistRule(constraint.value, StoreCollector);
    default:
      return undefined;
  }
}
