export interface ServerEvent<T> {
  id: string | undefined;
  data: T;
}

/** The events of an SSE reply, with their data parsed as JSON. Leaving the loop hangs up. */
export async function* readEvents<T>(response: Response): AsyncGenerator<ServerEvent<T>, void> {
  if (!response.body || !response.headers.get("content-type")?.includes("text/event-stream")) {
    throw new Error(`Expected a stream, got ${response.status}: ${await response.text()}`);
  }
  const decoder = new TextDecoder();
  let pending = "";
  for await (const chunk of response.body) {
    const blocks = (pending + decoder.decode(chunk, { stream: true })).split("\n\n");
    pending = blocks.pop() ?? "";
    for (const block of blocks) {
      const data = valuesOf(block, "data");
      if (data.length > 0)
        yield { id: valuesOf(block, "id")[0], data: JSON.parse(data.join("\n")) };
    }
  }
}

function valuesOf(block: string, field: string): string[] {
  return block
    .split("\n")
    .filter((line) => line.startsWith(`${field}:`))
    .map((line) => line.slice(field.length + 1).replace(/^ /, ""));
}
