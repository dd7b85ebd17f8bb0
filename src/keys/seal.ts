/** Encrypts credentials for storage, as `v1.<nonce>.<ciphertext>.<kid>` with AES-256-GCM. */
import { fromBase64, toBase64 } from "../lib/bytes.ts";
import { SetupError } from "../lib/errors.ts";
import type { Keyring } from "./keyring.ts";

/** Whose secret it is and what it is for. Copied to another row, a sealed value does not open. */
export interface Binding {
  owner: string;
  purpose: string;
}

const SEALED = /^v1\.([\w-]{16})\.([\w-]+)\.(.+)$/s;

const utf8 = new TextEncoder();

export async function seal(keyring: Keyring, text: string, binding: Binding): Promise<string> {
  const [{ kid, key }] = keyring.sealing;
  const nonce = crypto.getRandomValues(new Uint8Array(12));
  const sealed = await crypto.subtle.encrypt(cipher(nonce, binding), key, utf8.encode(text));
  return `v1.${toBase64(nonce, "base64url")}.${toBase64(new Uint8Array(sealed), "base64url")}.${kid}`;
}

export async function unseal(keyring: Keyring, sealed: string, binding: Binding): Promise<string> {
  const [, nonce, ciphertext, kid] = SEALED.exec(sealed) ?? [];
  if (!nonce || !ciphertext) {
    throw new Error(`The stored ${binding.purpose} is not a sealed value.`);
  }
  const sealer = keyring.sealing.find((key) => key.kid === kid);
  if (!sealer) {
    throw new SetupError(
      `WAYBILL_KEYS lacks the oct key "${kid}", which sealed a stored ${binding.purpose}. ` +
        "Put it back, after the current one.",
    );
  }
  try {
    const algorithm = cipher(fromBase64(nonce), binding);
    const text = await crypto.subtle.decrypt(algorithm, sealer.key, fromBase64(ciphertext));
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(text);
  } catch (cause) {
    throw new Error(
      `The stored ${binding.purpose} does not open: it is damaged, was sealed for another use, ` +
        `or the key "${kid}" has been replaced.`,
      { cause },
    );
  }
}

function cipher(iv: Uint8Array, { owner, purpose }: Binding): SubtleCryptoEncryptAlgorithm {
  return { name: "AES-GCM", iv, additionalData: utf8.encode(JSON.stringify([owner, purpose])) };
}
