/** The operations of A2A 1.0, for both bindings. Each takes parameters and gives JSON text. */
import { signedCard } from "../../card/signed.ts";
import type { Frame, Frames } from "../../protocol/operations.ts";
import * as requests from "../../protocol/requests.ts";
import type { ProtocolVersion } from "../../protocol/types.ts";
import { parseWith } from "../../protocol/validate.ts";
import { skillsFor } from "../../skill/define.ts";
import type { Call } from "./call.ts";

/** A stream, and how each of its frames is written: as the JSON text of one event, or of several. */
export interface Events {
  frames: Frames;
  write(frame: Frame): string[];
}

export type Method = (call: Call, params: unknown) => Promise<string | Events>;

const asTheyAre = (frame: Frame): string[] => [frame.event];

export const METHODS = {
  SendMessage: ({ operations }, params) =>
    operations.sendMessage(parseWith(requests.sendMessageRequest, params)),

  SendStreamingMessage: async ({ operations }, params) => ({
    frames: await operations.streamMessage(parseWith(requests.sendMessageRequest, params)),
    write: asTheyAre,
  }),

  GetTask: ({ operations }, params) =>
    operations.getTask(parseWith(requests.getTaskRequest, params)),

  ListTasks: ({ operations }, params) =>
    operations.listTasks(parseWith(requests.listTasksRequest, params)),

  CancelTask: ({ operations }, params) =>
    operations.cancelTask(parseWith(requests.taskRef, params)),

  SubscribeToTask: async ({ operations }, params) => ({
    frames: await operations.subscribe(parseWith(requests.taskRef, params)),
    write: asTheyAre,
  }),

  CreateTaskPushNotificationConfig: async ({ operations }, params) =>
    JSON.stringify(
      await operations.createPushConfig(parseWith(requests.createPushConfigRequest, params)),
    ),

  GetTaskPushNotificationConfig: async ({ operations }, params) =>
    JSON.stringify(await operations.getPushConfig(parseWith(requests.pushConfigRef, params))),

  ListTaskPushNotificationConfigs: async ({ operations }, params) =>
    JSON.stringify(
      await operations.listPushConfigs(parseWith(requests.listPushConfigsRequest, params)),
    ),

  DeleteTaskPushNotificationConfig: async ({ operations }, params) => {
    await operations.deletePushConfig(parseWith(requests.pushConfigRef, params));
    return "{}";
  },

  GetExtendedAgentCard: (call) => extendedCard(call, "1.0"),
} satisfies Record<string, Method>;

/** The card with exactly the skills that the caller may use. */
export async function extendedCard(
  { service, operations }: Call,
  version: ProtocolVersion,
): Promise<string> {
  const { agent, origin } = service;
  const skills = skillsFor(agent, await operations.grantedSkills());
  return (await signedCard({ agent, origin, skills, version }, await service.keys())).json;
}
