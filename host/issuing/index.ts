// What the apps use of this folder, beyond what is public.

export { mistakesIn } from "./mistakes.ts";
export { readScope, refuseMistakes, type TokenTerms } from "./terms.ts";
