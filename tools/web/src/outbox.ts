/** Keeps what a socket sends in order. It waits only behind a Blob, which takes time to read. */
export class Outbox {
  /** The bytes that wait. */
  bytes = 0;
  #waiting = 0;
  #last = Promise.resolve();
  readonly #fail: (error: unknown) => void;

  constructor(fail: (error: unknown) => void) {
    this.#fail = fail;
  }

  get isEmpty(): boolean {
    return this.#waiting === 0;
  }

  add(data: Uint8Array | Blob, send: (bytes: Uint8Array) => void): void {
    if (this.isEmpty && data instanceof Uint8Array) {
      send(data);
      return;
    }
    // A Blob is a copy, so the caller may use its buffer again.
    const blob = data instanceof Uint8Array ? new Blob([new Uint8Array(data)]) : data;
    this.bytes += blob.size;
    this.#waiting += 1;
    this.#last = this.#last
      .then(async () => {
        const bytes = await blob.arrayBuffer().catch((error: unknown) => {
          this.#fail(error);
          return new ArrayBuffer(0);
        });
        this.bytes -= blob.size;
        this.#waiting -= 1;
        send(new Uint8Array(bytes));
      })
      .catch(this.#fail);
  }

  /** Runs `action` once all that waits has been sent. */
  after(action: () => void): void {
    this.add(new Uint8Array(), action);
  }
}
