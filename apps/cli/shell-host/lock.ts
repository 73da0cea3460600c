// The lock on a data folder is a Unix socket that is listened on. workerd inherits it, so the lock
// lasts exactly as long as the process that has the databases open, however that process ends.
//
// Each contender shows a socket of its own, and goes on only if no other answers. Of two that come
// at once, the later to show its socket sees the earlier's, so they cannot both go on.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdir, rename, rm } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Longer than the watchdog takes to end the workerd of a parent that was killed. */
const PATIENCE_MS = 2000;

export interface Lock {
  readonly server: Server;
  readonly path: string;
}

/**
 * @param folder A short path, since a socket's may have only about 100 bytes.
 * @returns Nothing if another process has the lock.
 */
export async function takeLock(folder: string): Promise<Lock | undefined> {
  const deadline = performance.now() + PATIENCE_MS;
  do {
    const lock = await showSocket(folder);
    if (await isAlone(folder, lock.path)) return lock;
    await rm(lock.path, { force: true });
    lock.server.close();
    // At random, so that two which saw each other do not meet again.
    await sleep(Math.random() * 200);
  } while (performance.now() < deadline);
  return undefined;
}

/** It gets its name once it listens, so a socket that refuses is dead for good. */
async function showSocket(folder: string): Promise<Lock> {
  const draft = join(folder, randomUUID());
  const server = createServer((probe) => probe.destroy()).unref();
  await once(server.listen(draft), "listening");
  const path = `${draft}.sock`;
  await rename(draft, path);
  return { server, path };
}

async function isAlone(folder: string, own: string): Promise<boolean> {
  for (const name of await readdir(folder)) {
    const path = join(folder, name);
    if (path === own || !name.endsWith(".sock")) continue;
    if (!(await isDead(path))) return false;
    await rm(path, { force: true });
  }
  return true;
}

async function isDead(path: string): Promise<boolean> {
  const probe = connect(path);
  try {
    await once(probe, "connect");
    return false;
  } catch (error) {
    return ["ECONNREFUSED", "ENOENT"].includes(`${(error as NodeJS.ErrnoException).code}`);
  } finally {
    probe.destroy();
  }
}
