/** What stands in for the bucket in a test, and for the shard's ledger of files. */
import { Buffer } from "node:buffer";
import type { Bucket, Put } from "../files/bucket.ts";
import type { TaskFileCalls } from "../files/calls.ts";
import type { Located } from "../files/response.ts";

export class MemoryFiles implements Bucket {
  readonly #objects = new Map<string, Uint8Array[]>();
  readonly #byDigest = new Map<string, Located>();

  readonly calls: TaskFileCalls = {
    begin: () => {
      const id = crypto.randomUUID();
      return { id, key: id };
    },
    renew: () => {},
    finish: (key, content) => void this.#byDigest.set(content.sha256, { key, ...content }),
    abandon: () => {},
    find: (sha256) => {
      const file = this.#byDigest.get(sha256);
      if (!file) throw new Error("The task has no such file.");
      return file;
    },
  };

  async put(key: string, { chunks }: Put): Promise<void> {
    // A writer may fill one buffer again and again.
    this.#objects.set(key, await Array.fromAsync(chunks, (chunk) => new Uint8Array(chunk)));
  }

  async *read(key: string): AsyncGenerator<Uint8Array> {
    for (const chunk of this.#objects.get(key) ?? []) yield chunk.slice();
  }

  async remove(objects: readonly { key: string }[]): Promise<void> {
    for (const { key } of objects) this.#objects.delete(key);
  }

  bytesOf(sha256: string): Uint8Array {
    return new Uint8Array(Buffer.concat(this.#objects.get(this.calls.find(sha256).key) ?? []));
  }
}
