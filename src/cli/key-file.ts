/** The user's copy of `WAYBILL_KEYS`, and how a change to it is saved and uploaded. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { JWK } from "jose";
import { loadKeyring } from "../keys/keyring.ts";
import type { LiveKeys } from "../service/admin/keys.ts";
import type { Api } from "./api.ts";
import type { Context } from "./command.ts";
import { apiOf, type ConnectionFlags, locate } from "./connection.ts";
import { Failure } from "./failure.ts";
import { formatJson, writePrivate } from "./files.ts";
import { fitsInSecret, readSecrets, runWrangler, withSecretsFile } from "./production.ts";
import { devVarFile, readDevVars, requireProject, secretsPath } from "./project.ts";
import { environmentArgs } from "./wrangler.ts";

interface Copy {
  path: string;
  setting: string | undefined;
  save(setting: string): Promise<void>;
  publish(setting: string): Promise<void>;
}

export interface KeyFile {
  path: string;
  keys: JWK[];
  api: Api;
  live: LiveKeys;
  /** Whether the agent has room for these keys. */
  fits(keys: JWK[]): boolean;
  save(keys: JWK[]): Promise<void>;
  /** Gives the agent these keys. */
  publish(keys: JWK[]): Promise<void>;
}

/** Refuses a copy that lacks a live key: uploading it would lose that key for good. */
export async function openKeyFile(flags: ConnectionFlags, context: Context): Promise<KeyFile> {
  const project = requireProject(context.cwd);
  const agent = await locate(flags, context);
  const copy = await (agent.isLocal
    ? localCopy(project, context)
    : deployedCopy(project, flags.env, context));
  const api = apiOf(agent);
  const live = await api.send("GET /keys", {});
  const keyring = copy.setting ? await loadKeyring(copy.setting) : undefined;

  const lacking = (["signing", "verifying", "sealing"] as const).flatMap((use) =>
    live[use].filter((kid) => !keyring?.[use].some((key) => key.kid === kid)),
  );
  if (!copy.setting || lacking.length > 0) {
    throw new Failure(
      "failed",
      `${copy.path} lacks keys that the agent uses: ${[...new Set(lacking)].join(", ")}.\n` +
        "A secret cannot be read back, so they would be lost. Nothing was changed.\n" +
        "Get the current file from whoever last deployed or rotated.",
    );
  }
  const fits = (keys: JWK[]): boolean => agent.isLocal || fitsInSecret(JSON.stringify({ keys }));
  const kept: JWK[] = JSON.parse(copy.setting).keys;
  const isLive = ({ kid = "" }: JWK): boolean => [...live.verifying, ...live.sealing].includes(kid);
  return {
    path: copy.path,
    // A set that is too large was never uploaded, so nothing has used the keys that it added.
    keys: fits(kept) ? kept : kept.filter(isLive),
    api,
    live,
    fits,
    save: (keys) => copy.save(JSON.stringify({ keys })),
    publish: (keys) => copy.publish(JSON.stringify({ keys })),
  };
}

async function localCopy(project: string, { terminal }: Context): Promise<Copy> {
  const path = join(project, await devVarFile(project, "WAYBILL_KEYS"));
  const { WAYBILL_KEYS: setting } = await readDevVars(project);
  return {
    path,
    setting,
    async save(next) {
      // With its byte order mark, if it has one.
      const text = await readFile(path, "utf8");
      if (!setting || !text.includes(setting)) {
        throw new Failure("failed", `Put WAYBILL_KEYS on one line of ${path}, in single quotes.`);
      }
      await writePrivate(
        path,
        text.replaceAll(setting, () => next),
      );
    },
    publish: async () => terminal.remark("Restart `waybill dev` for the agent to take them."),
  };
}

async function deployedCopy(
  project: string,
  environment: string | undefined,
  context: Context,
): Promise<Copy> {
  const path = secretsPath(project, environment);
  const secrets = await readSecrets(path);
  return {
    path,
    setting: secrets?.WAYBILL_KEYS,
    async save(next) {
      await writePrivate(path, formatJson({ ...secrets, WAYBILL_KEYS: next }));
      context.terminal.remark(`${path} has changed. Replace the copy that you keep.`, "yellow");
    },
    publish: (next) =>
      withSecretsFile({ WAYBILL_KEYS: next }, async (file) => {
        const args = ["secret", "bulk", file, ...environmentArgs(environment)];
        if (await runWrangler(project, args, context)) return;
        throw new Failure("failed", "Wrangler did not upload the keys. Run this again to finish.");
      }),
  };
}
