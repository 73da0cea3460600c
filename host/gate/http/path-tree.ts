interface Node<Value> {
  readonly words: Map<string, Node<Value>>;
  parameter?: Node<Value>;
  value?: Value;
}

/** Finds what a method and a path stand for, in a time that does not grow with the number of paths. */
export class PathTree<Value> {
  readonly #root: Node<Value> = { words: new Map() };

  /** A part that starts with `:` fits any segment but an empty one. Of two equal paths the first stays. */
  add(method: string, parts: readonly string[], value: Value): void {
    let node = this.#root;
    for (const part of [method, ...parts]) {
      const isParameter = part.startsWith(":");
      const next = (isParameter ? node.parameter : node.words.get(part)) ?? { words: new Map() };
      if (isParameter) node.parameter = next;
      else node.words.set(part, next);
      node = next;
    }
    node.value ??= value;
  }

  /** As in most routers, a word comes before a parameter. */
  find(method: string, segments: readonly string[]): Value | undefined {
    return findBelow(this.#root.words.get(method), segments, 0);
  }
}

function findBelow<Value>(
  node: Node<Value> | undefined,
  segments: readonly string[],
  depth: number,
): Value | undefined {
  const segment = segments[depth];
  if (node === undefined || segment === undefined) return node?.value;
  return (
    findBelow(node.words.get(segment), segments, depth + 1) ??
    (segment === "" ? undefined : findBelow(node.parameter, segments, depth + 1))
  );
}
