/** Levenshtein's, or `bound` when the lengths alone put it that far. */
export function editDistance(left: string, right: string, bound: number): number {
  if (Math.abs(left.length - right.length) >= bound) return bound;
  let row = Array.from({ length: right.length + 1 }, (_, column) => column);
  for (let line = 0; line < left.length; line++) {
    const next = [line + 1];
    for (let column = 0; column < right.length; column++) {
      const replacing = (row[column] as number) + (left[line] === right[column] ? 0 : 1);
      next.push(Math.min(replacing, (row[column + 1] as number) + 1, (next[column] as number) + 1));
    }
    row = next;
  }
  return row[right.length] as number;
}
