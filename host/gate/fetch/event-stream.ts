import type { MayBuffer } from "../mcp/reply-text.ts";

type Rewrite = (data: string) => string | Promise<string>;

/** Passes on each server-sent event as soon as it is whole, with its data as `rewrite` gives it. */
export function rewriteEvents(
  body: ReadableStream<Uint8Array>,
  rewrite: Rewrite,
  mayBuffer: MayBuffer,
): ReadableStream<Uint8Array> {
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let partial = "";
  let endedInReturn = false;
  let lines: string[] = [];
  let buffered = 0;
  /** Set for the rest of an event that is too large to buffer. */
  let passing: "line start" | "mid-line" | undefined;

  function take(line: string): string | Promise<string> {
    if (passing) {
      passing = line === "" && passing === "line start" ? undefined : "line start";
      return `${line}\n`;
    }
    // A comment between events keeps the connection open, so it cannot wait.
    if (lines.length === 0 && line.startsWith(":")) return `${line}\n`;
    lines.push(line);
    buffered += line.length + 1;
    if (line !== "") return "";
    const event = rewriteEvent(lines, rewrite);
    lines = [];
    buffered = 0;
    return event;
  }

  async function read(text: string): Promise<string> {
    const pieces = text.split(/\r\n?|\n/);
    pieces[0] = partial + pieces[0];
    partial = pieces.pop() as string;
    let whole = "";
    for (const piece of pieces) {
      const taken = take(piece);
      whole += typeof taken === "string" ? taken : await taken;
    }
    if (!passing && mayBuffer(buffered + partial.length, () => lines.join("") + partial))
      return whole;
    const unread = [...lines, partial].join("\n");
    passing = partial === "" ? (passing ?? "line start") : "mid-line";
    [lines, partial, buffered] = [[], "", 0];
    return whole + unread;
  }

  // An event that the stream ends inside is dropped, as a client would drop it.
  return body.pipeThrough(
    new TransformStream({
      async transform(chunk, controller) {
        const text = decoder.decode(chunk, { stream: true });
        if (text === "") return;
        const fresh = endedInReturn ? text.replace(/^\n/, "") : text;
        endedInReturn = text.endsWith("\r");
        const ready = await read(fresh);
        if (ready !== "") controller.enqueue(encoder.encode(ready));
      },
    }),
  );
}

/** `lines` ends with the empty one. */
function rewriteEvent(lines: readonly string[], rewrite: Rewrite): string | Promise<string> {
  const isData = (line: string): boolean => line.startsWith("data:");
  const data = lines
    .filter(isData)
    .map((line) => line.slice("data:".length))
    .join("\n");
  const eventWith = (rewritten: string): string =>
    rewritten === data
      ? `${lines.join("\n")}\n`
      : `${lines.filter((line) => !isData(line)).join("\n")}data: ${rewritten}\n\n`;
  // Most events are left as they are, and a promise for each would slow a stream by half.
  const rewritten = rewrite(data);
  return typeof rewritten === "string" ? eventWith(rewritten) : rewritten.then(eventWith);
}
