/** Posts each body in the event to the extension, and returns the answers as text. */
export async function handler(bodies) {
  const answers = [];
  for (const body of bodies) {
    answers.push(
      await (await fetch("http://127.0.0.1:9090/v1/evaluate", { method: "POST", body })).text(),
    );
  }
  return answers;
}
