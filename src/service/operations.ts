/** The A2A operations in the Worker: each finds the shard that holds its subject, and calls it once. */

import { type Encoded, encode } from "../lib/json.ts";
import type { Packed } from "../lib/packed.ts";
import type { Reply } from "../protocol/errors.ts";
import { isolateId } from "../protocol/in-flight.ts";
import type { CallOptions, Frames, Operations } from "../protocol/operations.ts";
import type { SendMessageRequest } from "../protocol/types.ts";
import type { FrameLines, ShardApi, Submission } from "../shard/api.ts";
import { unpack, unpackFrames } from "../shard/packing.ts";
import { messageKeyOf, shardOfContext, shardOfTask } from "../store/ids.ts";
import type { Caller } from "../store/profile.ts";
import { listTasks } from "./listing.ts";
import type { Service } from "./service.ts";

export function operationsFor(service: Service, caller: Caller, options: CallOptions): Operations {
  const { partnerId, shards } = caller;

  const text = <T>(packed: Packed<T>): Promise<Encoded<T>> => unpack(packed, partnerId);
  const frames = (lines: FrameLines): Frames => unpackFrames(lines, partnerId);

  const onTask = <T>(id: string, call: (shard: ShardApi) => Promise<Reply<T>>): Promise<T> =>
    service.shard(partnerId, shardOfTask(id, shards), call);

  async function submit<T>(
    request: SendMessageRequest,
    call: (shard: ShardApi, submission: Encoded<Submission>) => Promise<Reply<T>>,
  ): Promise<T> {
    const { messageId, taskId, contextId } = request.message;
    const messageKey = messageKeyOf(partnerId, messageId);
    const submission = encode<Submission>({
      caller,
      options,
      origin: service.origin,
      messageKey,
      request,
      countedIn: isolateId(),
    });
    const index =
      taskId === undefined
        ? shardOfContext(contextId ?? messageKey, shards)
        : shardOfTask(taskId, shards);
    return service.shard(partnerId, index, (shard) => call(shard, submission));
  }

  return {
    sendMessage: (request) => submit(request, (shard, sent) => shard.sendMessage(sent)).then(text),
    streamMessage: (request) =>
      submit(request, (shard, sent) => shard.streamMessage(sent)).then(frames),
    getTask: (request) =>
      onTask(request.id, (shard) => shard.getTask(encode([caller, request, options]))).then(text),
    listTasks: (request) => listTasks(service, caller, request),
    cancelTask: ({ id }) => onTask(id, (shard) => shard.cancelTask(caller, id)).then(text),
    subscribe: ({ id }) =>
      onTask(id, (shard) => shard.subscribe(caller, id, options.lastEventId)).then(frames),
    createPushConfig: (config) =>
      onTask(config.taskId, (shard) => shard.createPushConfig(caller, config, options)),
    getPushConfig: (ref) => onTask(ref.taskId, (shard) => shard.getPushConfig(caller, ref)),
    listPushConfigs: (request) =>
      onTask(request.taskId, (shard) => shard.listPushConfigs(caller, request)),
    deletePushConfig: (ref) => onTask(ref.taskId, (shard) => shard.deletePushConfig(caller, ref)),
    grantedSkills: () => service.shard(partnerId, 0, (shard) => shard.grantedSkills(caller)),
  };
}
