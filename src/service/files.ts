/** Uploads and downloads. The bytes pass through the Worker, and a shard only records the file. */
import { bucketOf, inR2 } from "../files/bucket.ts";
import { type FileCalls, UPLOADS_SHARD } from "../files/calls.ts";
import { fileResponse, type Located } from "../files/response.ts";
import { type Incoming, writeFile } from "../files/write.ts";
import { ApiError, type Reply } from "../protocol/errors.ts";
import { Share } from "../protocol/in-flight.ts";
import { adviceOnLargeFiles, type FileName, type StoredFile } from "../skill/files.ts";
import { shardOfTask } from "../store/ids.ts";
import type { Caller } from "../store/profile.ts";
import type { Service } from "./service.ts";

export function upload(
  service: Service,
  caller: Caller,
  file: Omit<Incoming, "reserve">,
): Promise<StoredFile> {
  const ask = <T>(call: (shard: FileCalls) => Promise<Reply<T>>): Promise<T> =>
    service.shard(caller.partnerId, UPLOADS_SHARD, call);
  const share = new Share("arriving", caller.partnerId);
  return writeFile(
    { bucket: inR2(bucketFor(service)), maxFileSize: service.agent.maxFileSize },
    {
      begin: () => ask((shard) => shard.beginUpload(caller, file.size)),
      renew: (id, headway) => ask((shard) => shard.renewUpload(id, headway)),
      finish: (id, content) => ask((shard) => shard.finishUpload(caller, id, content)),
      abandon: (id) => ask((shard) => shard.abandonUpload(id)),
    },
    { ...file, reserve: (bytes) => share.growTo(bytes) },
  ).finally(() => share.release());
}

export async function partnersFile(
  service: Service,
  caller: Caller,
  name: FileName,
  request: Request,
): Promise<Response> {
  const index = shardOfTask(name.id, caller.shards);
  const file = await service.shard(caller.partnerId, index, (shard) =>
    shard.partnersFile(caller, name),
  );
  return respond(service, file, request);
}

/** Any file that a task holds: one that it cites or fetched, or an attachment, released or not. */
export async function operatorFile(
  service: Service,
  which: { partnerId: string; taskId: string; sha256: string; filename?: string | undefined },
  request: Request,
): Promise<Response> {
  const { partnerId, taskId, sha256, filename } = which;
  const { shards } = await service.directory((directory) => directory.getPartner(partnerId));
  const file = await service.shard(partnerId, shardOfTask(taskId, shards), (shard) =>
    shard.taskFile(taskId, sha256),
  );
  return respond(service, { ...file, ...(filename && { filename }) }, request);
}

async function respond(service: Service, file: Located, request: Request): Promise<Response> {
  const response = await fileResponse(bucketFor(service), file, request);
  if (response) return response;
  throw new ApiError("NOT_FOUND", "That file has been removed.");
}

function bucketFor(service: Service): R2Bucket {
  const bucket = bucketOf(service.agent, service.env);
  if (bucket) return bucket;
  throw new ApiError("NOT_FOUND", `This agent stores no files. ${adviceOnLargeFiles({})}`);
}
