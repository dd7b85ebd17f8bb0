import type { NamedKey } from "../../keys/keyring.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";

/** Ids of the keys in `WAYBILL_KEYS`, the current one first. A secret cannot be read back. */
export interface LiveKeys {
  signing: string[];
  verifying: string[];
  sealing: string[];
  /** Whether `WAYBILL_DEV` is on. */
  dev: boolean;
}

export async function listLiveKeys(service: Service, operator: Operator): Promise<LiveKeys> {
  requirePermission(operator, "manage");
  const { signing, verifying, sealing } = await service.keys();
  const ids = (keys: NamedKey[]): string[] => keys.map(({ kid }) => kid);
  return {
    signing: ids(signing),
    verifying: ids(verifying),
    sealing: ids(sealing),
    dev: service.settings.dev,
  };
}
