/** No verdict exits with 0 by itself, so `capgate check && run` never runs anything. */
export const EXIT = { ok: 0, no: 1, misuse: 2, pending: 3 } as const;

/** The command line or a file is wrong. */
export class Misuse extends Error {
  override name = "Misuse";
}
