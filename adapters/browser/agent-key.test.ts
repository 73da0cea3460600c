import { openAgentKey } from "capgate/shell/client";
import { deleteDB } from "idb";
import { afterEach, expect, test, vi } from "vitest";

afterEach(() => vi.restoreAllMocks());

test("the browser is asked to keep the key, and need not answer", async () => {
  const persist = vi.spyOn(StorageManager.prototype, "persist");
  const { publicKey } = await openAgentKey("kept");
  expect(persist).toHaveBeenCalledOnce();
  persist.mockReturnValue(new Promise(() => {}));
  expect((await openAgentKey("kept")).publicKey).toBe(publicKey);
  persist.mockRejectedValue(new TypeError("storage is disabled"));
  expect((await openAgentKey("kept")).publicKey).toBe(publicKey);
  expect(persist).toHaveBeenCalledTimes(3);
});

test("a key that takes the place of a lost one says that it is new", async () => {
  const first = await openAgentKey("lost");
  expect(await openAgentKey("lost")).toMatchObject({ publicKey: first.publicKey, isNew: false });
  await deleteDB("capgate-agent-keys");
  const second = await openAgentKey("lost");
  expect([first.isNew, second.isNew]).toEqual([true, true]);
  expect(second.publicKey).not.toBe(first.publicKey);
});
