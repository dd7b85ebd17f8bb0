/** Which agent a command is for, and as whom. */
import { accessHeaders } from "./access.ts";
import { Api } from "./api.ts";
import type { Context, Flags } from "./command.ts";
import { Failure } from "./failure.ts";
import { readSecrets } from "./production.ts";
import {
  deployedMemoPath,
  findProject,
  localMemoPath,
  readDevVars,
  readMemo,
  secretsPath,
} from "./project.ts";
import { agentUrl, credential, secretValue } from "./values.ts";
import { configOf } from "./wrangler.ts";

export const CONNECTION = {
  url: { value: "URL", help: "The agent. Default: $WAYBILL_URL, or the one that `dev` serves" },
  remote: { help: "The agent that `deploy` published from this project" },
  env: { value: "NAME", help: "The agent that `deploy --env NAME` published" },
  token: {
    value: "TOKEN",
    help: "An operator's, or @FILE. Default: $WAYBILL_TOKEN, or the project's own",
  },
} as const;
export type ConnectionFlags = Partial<Flags<typeof CONNECTION>>;

export interface Located {
  url: URL;
  /** Whether it is the one that `dev` serves from this project. */
  isLocal: boolean;
  token: string | undefined;
  /** The headers that let it past Cloudflare Access. */
  access: Record<string, string>;
  /** The demo partner's key, for the local agent. */
  demoKey: string | undefined;
}

/** The project's own secrets go only to the address that it served or deployed them at. */
export async function locate(flags: ConnectionFlags, context: Context): Promise<Located> {
  const { cwd, env } = context;
  const project = findProject(cwd);
  const local = project ? await readMemo(localMemoPath(project)) : {};
  const deployed = project ? await readMemo(deployedMemoPath(project, flags.env)) : {};
  const wantsDeployed = flags.remote || flags.env !== undefined;
  if (project && wantsDeployed) deployed.url ??= configuredOrigin(project, flags.env);
  const address = flags.url ?? (wantsDeployed ? deployed.url : env.WAYBILL_URL || local.url);
  if (address === undefined) {
    throw new Failure(
      "usage",
      wantsDeployed
        ? "The deployed agent's address is not known here.\nRun `waybill deploy`, set WAYBILL_URL in the configuration's vars, or give --url and --token."
        : "Which agent?\nStart one here with `waybill dev`, add --remote, or give the URL.",
    );
  }

  const url = agentUrl(address);
  const isLocal = url.origin === local.url;
  let own: NodeJS.Dict<string> | undefined;
  if (project && isLocal) own = await readDevVars(project);
  else if (project && url.origin === deployed.url) {
    own = await readSecrets(secretsPath(project, flags.env));
  }
  const given = await secretValue("token", flags.token, context);
  const token = given || env.WAYBILL_TOKEN || own?.WAYBILL_ADMIN_TOKEN;
  return {
    url,
    isLocal,
    token: token && credential("token", token),
    access: isLocal ? {} : accessHeaders(env),
    demoKey: isLocal ? local.key : undefined,
  };
}

/** For a clone that has not deployed the agent itself. */
function configuredOrigin(project: string, environment: string | undefined): string | undefined {
  const { WAYBILL_URL } = configOf(project, environment).vars;
  return WAYBILL_URL ? agentUrl(String(WAYBILL_URL)).origin : undefined;
}

export function apiOf({ url, token, access }: Located): Api {
  if (token) return new Api(url.origin, token, access);
  throw new Failure(
    "usage",
    `This needs an operator's token for ${url.origin}.\nSet WAYBILL_TOKEN, or give --token.`,
  );
}

export async function connect(flags: ConnectionFlags, context: Context): Promise<Api> {
  return apiOf(await locate(flags, context));
}

/** The flags that lead another command to the same agent. A token is never repeated. */
export function sameAgent({ url, remote, env }: ConnectionFlags): string[] {
  return [
    ...(url === undefined ? [] : ["--url", url]),
    ...(remote ? ["--remote"] : []),
    ...(env === undefined ? [] : ["--env", env]),
  ];
}
