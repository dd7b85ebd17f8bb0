/**
 * The least that a durable task can cost: one object, two SQL writes, a lazy alarm and shared
 * commits. It checks nothing, and speaks only enough of A2A for the same client to read it.
 */
import { DurableObject } from "cloudflare:workers";
import { front, gathering } from "./front.ts";

const HEARTBEAT = 10_000;

type Row = { id: number; state: string; result: string };

export class Tasks extends DurableObject {
  readonly #sql = this.ctx.storage.sql;
  #isArmed = false;

  constructor(state: DurableObjectState, env: Cloudflare.Env) {
    super(state, env);
    this.#sql.exec(
      "CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY, state, request, result)",
    );
  }

  async handle(body: string): Promise<string> {
    const { method, params } = JSON.parse(body);
    if (method === "GetTask") {
      const query = "SELECT id, state, result FROM tasks WHERE id = ?";
      return `{"result":${show(this.#sql.exec<Row>(query, Number(params.id)).one())}}`;
    }
    await gathering.join();
    const insert = "INSERT INTO tasks VALUES (NULL, 'TASK_STATE_WORKING', ?, NULL) RETURNING id";
    const { id } = this.#sql.exec<Row>(insert, body).one();
    if (!this.#isArmed) void this.ctx.storage.setAlarm(Date.now() + HEARTBEAT);
    this.#isArmed = true;
    const row = { id, state: "TASK_STATE_COMPLETED", result: JSON.stringify(params.message.parts) };
    this.#sql.exec(
      "UPDATE tasks SET state = ?, result = ? WHERE id = ?",
      row.state,
      row.result,
      id,
    );
    return `{"result":{"task":${show(row)}}}`;
  }

  override alarm(): void {
    this.#isArmed = false;
  }
}

function show({ id, state, result }: Row): string {
  return `{"id":"${id}","status":{"state":"${state}"},"artifacts":[{"parts":${result}}]}`;
}

export default front;
