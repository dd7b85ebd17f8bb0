/** A delegation's files: those that go to the peer's store, and those that are read from there. */
import { hasCode } from "../../client/errors.ts";
import { downloadFrom, type FileAccess, uploadFiles } from "../../client/files.ts";
import { withFiles } from "../../client/message.ts";
import type { Message, Part } from "../../protocol/types.ts";
import type { TaskFile } from "../../skill/context.ts";
import { type Download, filesOf, storedFileAt } from "../../skill/files.ts";
import { isStreamed } from "../../skill/streamed.ts";
import type { PeerLink } from "../registry.ts";
import type { Replay } from "../replay.ts";
import type { Line } from "./history.ts";
import { asClientError, type Delegation, fail, keepTrying, postpone } from "./retry.ts";

/**
 * Records the first message once its files can travel in it. The same content gives the same URL,
 * so an upload that a crash cuts short is only made again.
 */
export async function recordWithFiles(
  delegation: Delegation,
  { peer, message, deadline }: { peer: string; message: Message; deadline: number },
): Promise<Line> {
  const { replay, history, options } = delegation;
  const { files = [] } = options;
  const record = (whole: Message): Promise<Line> => history.add({ stage: "sent", deadline }, whole);
  if (files.length === 0) return record(message);

  const streamed = files.filter(isStreamed);
  if (streamed.length > 0) await replay.pass.leaveShard();
  return keepTrying(delegation, deadline, async () => {
    let link: PeerLink | undefined;
    try {
      link = await replay.host.registry.open(peer, { traceparent: replay.job.traceparent });
      return await record(withFiles(message, await uploadFiles(files, accessTo(link, replay))));
    } catch (thrown) {
      const error = asClientError(thrown, "Reading a file");
      const isSpent = link && streamed.some(({ stream }) => typeof stream !== "function");
      if (isSpent || !hasCode(error, "unreachable")) return fail(delegation, error);
      return postpone(delegation, error, { isLimited: link !== undefined });
    }
  });
}

/** The files among some parts. Those in the peer's store are read with our credential there. */
export function filesFrom(
  replay: Replay,
  peer: string,
  parts: readonly Part[],
): readonly TaskFile[] {
  const { job, host, pass } = replay;
  const elsewhere: Download = (url) => host.download(url, pass.signal);
  const download: Download = async (url) => {
    if (!storedFileAt(url)) return elsewhere(url);
    const link = await host.registry.open(peer, { traceparent: job.traceparent });
    return downloadFrom(accessTo(link, replay), parts, elsewhere)(url);
  };
  return filesOf(parts, (url) => pass.busy(() => download(url)));
}

function accessTo({ card, access }: PeerLink, { pass }: Replay): FileAccess {
  return { ...access, files: card.files, signal: pass.signal };
}
