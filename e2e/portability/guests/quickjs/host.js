import * as std from "std";

const bytesAsList = (_, value) => (value instanceof Uint8Array ? [...value] : value);

export function tellHost(name, argument) {
  std.out.puts(`${JSON.stringify([name, argument], bytesAsList)}\n`);
  std.out.flush();
}

export function askHost(name, argument) {
  tellHost(name, argument);
  const { value, error } = JSON.parse(std.in.getline());
  if (error !== undefined) throw new Error(error);
  return value;
}
