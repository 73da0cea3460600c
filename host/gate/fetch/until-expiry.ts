const CHECK_MS = 1000;

/** A stream that ends, as if the server had closed it, once `hasExpired`. No later chunk passes. */
export function untilExpiry(
  body: ReadableStream<Uint8Array>,
  hasExpired: () => boolean,
): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let timer: ReturnType<typeof setInterval>;
  let hasEnded = false;
  const stop = (): void => {
    hasEnded = true;
    clearInterval(timer);
    reader.cancel().catch(() => undefined);
  };
  const close = (controller: ReadableStreamDefaultController): void => {
    if (!hasEnded) controller.close();
    stop();
  };
  return new ReadableStream({
    start(controller) {
      // The clock is the deployment's, so no timer can be set for the moment itself.
      timer = setInterval(() => hasExpired() && close(controller), CHECK_MS);
    },
    async pull(controller) {
      const { done, value } = await reader.read().catch((error: unknown) => {
        stop();
        throw error;
      });
      if (done || hasEnded || hasExpired()) close(controller);
      else controller.enqueue(value);
    },
    cancel: stop,
  });
}
