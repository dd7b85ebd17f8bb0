/**
 * The official SDK inside one Durable Object, saving tasks with `storage.put`. It has no
 * authentication, schema, check, receipt or de-duplication. SHARED_COMMITS gives it Waybill's.
 */
import { DurableObject, env } from "cloudflare:workers";
import { AgentCard, Artifact, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  JsonRpcTransportHandler,
  ServerCallContext,
  type TaskStore,
  validateVersion,
} from "@a2a-js/sdk/server";
import { front, gathering } from "./front.ts";

const sharesCommits = Reflect.get(env, "SHARED_COMMITS") === "true";

const card = AgentCard.fromJSON({
  name: "Benchmark",
  description: "Does next to nothing.",
  version: "1.0.0",
  supportedInterfaces: [
    { url: "http://127.0.0.1/a2a", protocolBinding: "JSONRPC", protocolVersion: "1.0" },
  ],
  capabilities: {},
});

function statusOf(state: TaskState): TaskStatus {
  return { state, message: undefined, timestamp: new Date().toISOString() };
}

/** The events that Waybill's task has too: it is working, here is its result, it is done. */
const echo: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const ids = { taskId, contextId, metadata: undefined };
    const status = statusOf(TaskState.TASK_STATE_WORKING);
    const history = [userMessage];
    bus.publish(
      AgentEvent.task({ id: taskId, contextId, status, history, artifacts: [], metadata: {} }),
    );
    const artifact = Artifact.fromJSON({ artifactId: `${taskId}-result`, name: "result" });
    artifact.parts = userMessage.parts;
    bus.publish(AgentEvent.artifactUpdate({ ...ids, artifact, append: false, lastChunk: true }));
    bus.publish(
      AgentEvent.statusUpdate({ ...ids, status: statusOf(TaskState.TASK_STATE_COMPLETED) }),
    );
  },
  async cancelTask() {},
};

export class Tasks extends DurableObject {
  readonly #store: TaskStore = {
    load: (id) => this.ctx.storage.get<Task>(id),
    save: (task) => this.ctx.storage.put(task.id, task),
    list: () => Promise.reject(new Error("The benchmark lists no tasks here.")),
  };
  readonly #rpc = new JsonRpcTransportHandler(new DefaultRequestHandler(card, this.#store, echo));

  async handle(body: string, requestedVersion: string): Promise<string> {
    validateVersion(requestedVersion, card, "JSONRPC");
    const request = JSON.parse(body);
    if (sharesCommits && request.method === "SendMessage") await gathering.join();
    const context = new ServerCallContext({ requestedVersion });
    return JSON.stringify(await this.#rpc.handle(request, context));
  }
}

export default front;
