import type { U64 } from "../json/shape.ts";
import type { Constraint } from "../token/format.ts";
import { allowlistRule } from "./allowlists.ts";
import { customRule } from "./custom.ts";
import { domainExactRule, domainGlobRule } from "./hosts.ts";
import { PathPrefixRule } from "./paths.ts";
import type { Rule } from "./rule.ts";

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
      return allowlistRule(constraint.value, (survey) => survey.audience());
    case "memory_store_allowlist":
      return allowlistRule(constraint.value, (survey) => survey.stores());
    default:
      return undefined;
  }
}

function maxLengthRule(limit: U64): Rule {
  return {
    ask: (survey) => void survey.longestString(),
    chioMiss(survey) {
      const { bytes, place } = survey.longestString();
      return bytes <= limit ? undefined : { cause: "string_too_long", at: { place } };
    },
    addedMiss: () => undefined,
  };
}

function maxArgsSizeRule(limit: U64): Rule {
  return {
    ask: () => undefined,
    chioMiss: (survey) =>
      survey.size.total() <= limit ? undefined : { cause: "arguments_too_large" },
    addedMiss: () => undefined,
  };
}
