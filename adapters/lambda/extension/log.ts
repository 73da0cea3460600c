let lines = "";
let written: Promise<void> | undefined;

/**
 * Resolves once the system has the line, so that a freeze or a kill cannot lose it. Lines of one
 * turn of the event loop share a write.
 */
export function writeLine(json: string): Promise<void> {
  lines += `${json}\n`;
  written ??= new Promise((resolve, reject) => {
    setImmediate(() => {
      const text = lines;
      lines = "";
      written = undefined;
      // The callback hears of a failure. Unheard as an event too, it would end the process.
      if (process.stdout.listenerCount("error") === 0) process.stdout.on("error", () => undefined);
      process.stdout.write(text, (error) => (error ? reject(error) : resolve()));
    });
  });
  return written;
}

/** For what the operator should know, where a failure to say it must change nothing. */
export function report(event: string, details: object): Promise<void> {
  return writeLine(JSON.stringify({ event, ...details })).catch(() => undefined);
}
