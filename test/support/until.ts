const PATIENCE = 25_000;

/** Polls until `probe` gives something truthy, and returns that. `what` names it on a timeout. */
export async function until<T>(
  probe: () => T | Promise<T>,
  what: string | (() => string) = "a condition",
  timeout: number = PATIENCE,
): Promise<Exclude<NonNullable<T>, false>> {
  const deadline = Date.now() + timeout;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const value = await probe();
    // The compiler does not narrow a generic type by truthiness.
    if (value) return value as Exclude<NonNullable<T>, false>;
    if (Date.now() > deadline) {
      throw new Error(`Gave up waiting for ${typeof what === "string" ? what : what()}.`);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
