/** Computes a value on first use and keeps it. A throw is not kept. */
export function once<T>(compute: () => T): () => T {
  let isKnown = false;
  let value: T;
  return () => {
    if (!isKnown) {
      value = compute();
      isKnown = true;
    }
    return value;
  };
}
