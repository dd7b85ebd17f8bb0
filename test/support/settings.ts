import { generateKeys } from "../../src/keys/generate.ts";
import { randomHex } from "../../src/lib/bytes.ts";

export type TestSettings = {
  WAYBILL_KEYS: string;
  WAYBILL_ADMIN_TOKEN: string;
  WAYBILL_DEV: string;
};

/** New secrets for a Worker under test, with webhooks allowed on loopback. */
export async function freshSettings(): Promise<TestSettings> {
  return {
    WAYBILL_KEYS: JSON.stringify(await generateKeys()),
    WAYBILL_ADMIN_TOKEN: randomHex(32),
    WAYBILL_DEV: "true",
  };
}

/** What keeps Wrangler and Miniflare off the network. */
export const OFFLINE = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};
