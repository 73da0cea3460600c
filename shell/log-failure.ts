/** Without the message, which may quote a request. */
export function logFailure(error: unknown): void {
  const { name, stack = "" } = error instanceof Error ? error : new Error();
  console.error(
    JSON.stringify({ event: "shell_failure", name, at: stack.match(/(?<=^ +at ).*/gm) }),
  );
}
