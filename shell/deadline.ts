/** Users' code gets this long. */
const SECONDS = 5;

/** The outcome of users' code, which may be a promise that never settles. */
export async function inTime<T>(outcome: T | PromiseLike<T>): Promise<T> {
  if (typeof (outcome as PromiseLike<T> | undefined)?.then !== "function") return outcome;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no answer in ${SECONDS} s`)), SECONDS * 1000);
  });
  try {
    return await Promise.race([outcome, late]);
  } finally {
    clearTimeout(timer);
  }
}
