/** What a running agent's card and contracts say of it. */
import * as z from "zod";
import type { Contract } from "../card/contract.ts";
import type { RemoteAgent } from "../client/discover.ts";
import { globalFetch, requestJson } from "../client/http.ts";
import { canonical, digest } from "../lib/digest.ts";
import { isObject } from "../lib/json.ts";
import { EXTENSION } from "../protocol/types.ts";
import { Failure } from "./failure.ts";

function member(json: unknown, ...path: string[]): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), json);
}

/** The parameters of Waybill's extension on the card. Nothing for another kind of agent. */
function waybillParams({ card }: RemoteAgent): unknown {
  const ours = [member(card, "capabilities", "extensions")]
    .flat()
    .find((extension) => member(extension, "uri") === EXTENSION);
  return ours && (member(ours, "params") ?? {});
}

export function jurisdictionOf(agent: RemoteAgent): string | undefined {
  const jurisdiction = member(waybillParams(agent), "jurisdiction");
  return typeof jurisdiction === "string" ? jurisdiction : undefined;
}

const Outline = z.object({
  skill: z.string(),
  version: z.number(),
  older: z.array(z.object({ url: z.string() })).optional(),
});

/** `doctor` may be pointed at any agent, so what is served need not be a contract. */
async function readContract(url: string): Promise<Contract> {
  const served = await requestJson(globalFetch, url, {});
  try {
    for (const older of Outline.parse(served).older ?? []) new URL(older.url, url);
    // It throws on what cannot be digested.
    canonical(served);
  } catch {
    throw new Failure("failed", `${url} is not a skill's contract.`);
  }
  // The rest of it is only digested, or compared as JSON Schema.
  return served as Contract;
}

/** Each public skill's contract, which must be the one that the card signed, and its older ones. */
export async function publicContracts(agent: RemoteAgent): Promise<Contract[]> {
  const params = waybillParams(agent);
  if (!params) throw new Failure("failed", "The card lists none, so this is not a Waybill agent.");
  // Only the agent's own origin is asked, wherever the card points.
  const local = (url: URL): string => new URL(agent.cardUrl).origin + url.pathname;

  const contracts: Contract[] = [];
  for (const { id } of agent.skills) {
    const entry = member(params, "contracts", id);
    const address = member(entry, "url");
    const stated = typeof address === "string" && URL.parse(address);
    if (!stated) throw new Failure("failed", `The card lists no contract for "${id}".`);
    const contract = await readContract(local(stated));
    if (digest(contract) !== member(entry, "digest")) {
      throw new Failure(
        "failed",
        `${local(stated)} is not what the card signed. A cache may be serving an old copy.`,
      );
    }
    const older = (contract.older ?? []).map(({ url }) =>
      readContract(local(new URL(url, local(stated)))),
    );
    contracts.push(contract, ...(await Promise.all(older)));
  }
  return contracts;
}
