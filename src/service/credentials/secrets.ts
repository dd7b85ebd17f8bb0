/** The secrets that Waybill issues. A prefix says what each is for, to us and to secret scanners. */
import { randomHex } from "../../lib/bytes.ts";
import { sha256 } from "../../lib/digest.ts";

export const PARTNER_KEY = /^wbk_[0-9a-f]{64}$/;
export const OPERATOR_TOKEN = /^wbo_[0-9a-f]{64}$/;

/** Only the hash is stored. With 256 random bits behind it, a slow hash would add nothing. */
export function newSecret(prefix: "wbk" | "wbo"): { secret: string; hash: string } {
  const secret = `${prefix}_${randomHex(32)}`;
  return { secret, hash: sha256(secret) };
}

export function bearerToken(request: Request): string | undefined {
  return /^bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}
