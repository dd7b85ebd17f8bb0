/** A streaming 1.0 agent with an unsigned card, for replies that the official SDK would not give. */
import { type Receiver, startReceiver } from "../support/receiver.ts";

/** The events of a stream, or the members of a plain JSON-RPC reply. */
type Script = (method: string) => object[] | object;

export async function startScriptedAgent(
  script: Script,
): Promise<Receiver & { methods: string[] }> {
  const methods: string[] = [];
  const receiver: Receiver = await startReceiver(({ body }) => {
    if (!body) {
      const supportedInterfaces = [{ url: receiver.url, protocolBinding: "JSONRPC" }];
      const card = { supportedInterfaces, capabilities: { streaming: true } };
      return { status: 200, body: JSON.stringify(card) };
    }
    const { id, method } = JSON.parse(body);
    methods.push(method);
    const reply = script(method);
    const envelope = (members: object): string =>
      JSON.stringify({ jsonrpc: "2.0", id, ...members });
    if (!Array.isArray(reply)) return { status: 200, body: envelope(reply) };
    return {
      status: 200,
      headers: { "content-type": "text/event-stream" },
      body: reply.map((result) => `data: ${envelope({ result })}\n\n`).join(""),
    };
  });
  return { ...receiver, methods };
}

export function remoteTask(state: string, ...parts: object[]): object {
  return {
    id: "task",
    contextId: "context",
    status: { state: `TASK_STATE_${state}` },
    artifacts: parts.length > 0 ? [{ artifactId: "result", parts }] : [],
  };
}
