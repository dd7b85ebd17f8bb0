/** The methods of A2A 0.3: the same operations, with what goes in and out translated. */
import { decode } from "../../lib/json.ts";
import { ApiError, type Refusal } from "../../protocol/errors.ts";
import * as legacy from "../../protocol/legacy/index.ts";
import type { Frame, Operations } from "../../protocol/operations.ts";
import { getTaskRequest, taskRef } from "../../protocol/requests.ts";
import type { TaskPushNotificationConfig } from "../../protocol/types.ts";
import { parseWith } from "../../protocol/validate.ts";
import { extendedCard, type Method } from "./methods.ts";

const translated = ({ event, last }: Frame): string[] =>
  legacy.toLegacyEvents(decode(event), last).map((each) => JSON.stringify(each));

export const LEGACY_METHODS: Record<string, Method> = {
  "message/send": async ({ operations }, params) => {
    const request = parseWith(legacy.sendMessageRequest, params);
    const result = await operations.sendMessage(request).catch(throwWithLegacyNames);
    return JSON.stringify(legacy.toLegacyResult(decode(result)));
  },

  "message/stream": async ({ operations }, params) => ({
    frames: await operations
      .streamMessage(parseWith(legacy.sendMessageRequest, params))
      .catch(throwWithLegacyNames),
    write: translated,
  }),

  "tasks/get": async ({ operations }, params) => {
    const task = await operations.getTask(parseWith(getTaskRequest, params));
    return JSON.stringify(legacy.toLegacyTask(decode(task)));
  },

  "tasks/cancel": async ({ operations }, params) => {
    const task = await operations.cancelTask(parseWith(taskRef, params));
    return JSON.stringify(legacy.toLegacyTask(decode(task)));
  },

  "tasks/resubscribe": async ({ operations }, params) => ({
    frames: await operations.subscribe(parseWith(taskRef, params)),
    write: translated,
  }),

  "tasks/pushNotificationConfig/set": async ({ operations }, params) => {
    const request = parseWith(legacy.setPushConfigRequest, params);
    return JSON.stringify(legacy.toLegacyPushConfig(await operations.createPushConfig(request)));
  },

  "tasks/pushNotificationConfig/get": async ({ operations }, params) => {
    const { taskId, id } = parseWith(legacy.getPushConfigRequest, params);
    const config = id ? operations.getPushConfig({ taskId, id }) : mainConfig(operations, taskId);
    return JSON.stringify(legacy.toLegacyPushConfig(await config));
  },

  "tasks/pushNotificationConfig/list": async ({ operations }, params) => {
    const { id } = parseWith(taskRef, params);
    const { configs } = await operations.listPushConfigs({ taskId: id });
    return JSON.stringify(configs.map(legacy.toLegacyPushConfig));
  },

  "tasks/pushNotificationConfig/delete": async ({ operations }, params) => {
    await operations.deletePushConfig(parseWith(legacy.deletePushConfigRequest, params));
    return "null";
  },

  "agent/getAuthenticatedExtendedCard": (call) => extendedCard(call, "0.3"),
};

/** Throws a refusal again, with the fields that 0.3 calls something else renamed. */
function throwWithLegacyNames(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  const refusal: Refusal = JSON.parse(
    JSON.stringify(error.refusal)
      .replaceAll(".taskPushNotificationConfig", ".pushNotificationConfig")
      .replace(/(?<=message\.parts\[\d+\]\.)url/g, "file.uri"),
  );
  throw new ApiError(refusal.reason, refusal.message, refusal);
}

/** The config that is meant when none is named: the one that was set without an id, or the first. */
async function mainConfig(
  operations: Operations,
  taskId: string,
): Promise<TaskPushNotificationConfig> {
  const { configs } = await operations.listPushConfigs({ taskId });
  const config = configs.find(({ id }) => id === taskId) ?? configs[0];
  if (config) return config;
  throw new ApiError("TASK_NOT_FOUND", "The task has no push notification config.");
}
