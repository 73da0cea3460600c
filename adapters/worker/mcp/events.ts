/** Passes on each server-sent event as soon as it is whole, with its data as `rewrite` gives it. */
export function rewriteEvents(
  body: ReadableStream<Uint8Array>,
  rewrite: (data: string) => string,
): ReadableStream<Uint8Array> {
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let partial = "";
  let endedInReturn = false;
  let lines: string[] = [];

  function take(line: string): string {
    // A comment between events keeps the connection open, so it cannot wait.
    if (lines.length === 0 && line.startsWith(":")) return `${line}\n`;
    lines.push(line);
    if (line !== "") return "";
    const event = rewriteEvent(lines, rewrite);
    lines = [];
    return event;
  }

  // An event that the stream ends inside is dropped, as a client would drop it.
  return body.pipeThrough(
    new TransformStream({
      transform(chunk, controller) {
        const text = decoder.decode(chunk, { stream: true });
        if (text === "") return;
        const pieces = (endedInReturn ? text.replace(/^\n/, "") : text).split(/\r\n?|\n/);
        endedInReturn = text.endsWith("\r");
        pieces[0] = partial + pieces[0];
        partial = pieces.pop() as string;
        const whole = pieces.map(take).join("");
        if (whole !== "") controller.enqueue(encoder.encode(whole));
      },
    }),
  );
}

/** `lines` ends with the empty one. */
function rewriteEvent(lines: readonly string[], rewrite: (data: string) => string): string {
  const isData = (line: string): boolean => line.startsWith("data:");
  const data = lines
    .filter(isData)
    .map((line) => line.slice("data:".length))
    .join("\n");
  const rewritten = rewrite(data);
  if (rewritten === data) return `${lines.join("\n")}\n`;
  return `${lines.filter((line) => !isData(line)).join("\n")}data: ${rewritten}\n\n`;
}
