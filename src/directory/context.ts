import type { Platform } from "../lib/platform.ts";
import type { Settings } from "../lib/settings.ts";
import type { Storage } from "../store/sql.ts";

/** What the directory's modules work with. */
export interface Directory {
  storage: Storage;
  platform: Platform;
  settings: Settings;
  /** The workers that wait for a board item, longest first. */
  claimants: Set<{ queue: string; wake(): void }>;
  /** Call it, without an `await` between, after a write that makes something due. */
  arm(): void;
}
