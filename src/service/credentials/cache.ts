export interface Cache<Value> {
  get(key: string): Value | undefined;
  set(key: string, value: Value, expiresAt: number): void;
}

/** Holds at most `size` values for one isolate, and drops the oldest first. */
export function createCache<Value>(size: number): Cache<Value> {
  const entries = new Map<string, { value: Value; expiresAt: number }>();
  return {
    get(key) {
      const entry = entries.get(key);
      return entry && entry.expiresAt > Date.now() ? entry.value : undefined;
    },
    set(key, value, expiresAt) {
      entries.delete(key);
      entries.set(key, { value, expiresAt });
      for (const oldest of entries.keys()) {
        if (entries.size <= size) break;
        entries.delete(oldest);
      }
    },
  };
}
