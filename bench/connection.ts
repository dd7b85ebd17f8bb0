/** A keep-alive HTTP/1.1 client on a bare socket. `fetch` would cost as much as the server does. */
import { once } from "node:events";
import { connect, type Socket } from "node:net";

export interface Endpoint {
  origin: string;
  token: string;
  path?: string;
}

const PATIENCE = 180_000;

export class Connection {
  readonly #socket: Socket;
  readonly #head: string;
  #reply: PromiseWithResolvers<Buffer> | undefined;
  #chunks: Buffer[] = [];
  /** How much of the body is still to come, once the headers are in. */
  #missing: number | undefined;

  static async open(endpoint: Endpoint): Promise<Connection> {
    const connection = new Connection(endpoint);
    await once(connection.#socket, "connect");
    return connection;
  }

  private constructor({ origin, token, path = "/a2a" }: Endpoint) {
    const { host, hostname, port } = new URL(origin);
    this.#head =
      `POST ${path} HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${token}\r\n` +
      "a2a-version: 1.0\r\ncontent-type: application/json\r\ncontent-length: ";
    const fail = (why: string): void => this.#reply?.reject(new Error(`${origin}: ${why}`));
    this.#socket = connect({ host: hostname, port: Number(port), noDelay: true, timeout: PATIENCE })
      .on("data", (chunk: Buffer) => this.#take(chunk))
      .on("error", (error) => fail(error.message))
      .on("timeout", () => fail("no reply came"))
      .on("close", () => fail("the connection was closed"));
  }

  /** The reply's body, whatever its status. One request at a time. */
  post(body: string): Promise<Buffer> {
    this.#reply = Promise.withResolvers();
    this.#socket.write(`${this.#head}${Buffer.byteLength(body)}\r\n\r\n${body}`);
    return this.#reply.promise;
  }

  #take(chunk: Buffer): void {
    this.#chunks.push(chunk);
    if (this.#missing === undefined) this.#readHead();
    else this.#missing -= chunk.length;
    if (this.#missing !== 0) return;
    this.#reply?.resolve(Buffer.concat(this.#chunks));
    this.#chunks = [];
    this.#missing = undefined;
  }

  #readHead(): void {
    const received = Buffer.concat(this.#chunks);
    const end = received.indexOf("\r\n\r\n");
    if (end < 0) return;
    const head = received.toString("latin1", 0, end);
    const length = /^content-length: (\d+)/im.exec(head)?.[1];
    if (length === undefined) this.#socket.destroy(new Error(`a reply has no length:\n${head}`));
    const body = received.subarray(end + 4);
    this.#chunks = [body];
    this.#missing = Number(length) - body.length;
  }

  close(): void {
    this.#socket.destroy();
  }
}
