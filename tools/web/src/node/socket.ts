import { WebSocket } from "ws";

import type { Direction } from "../arguments.js";
import { bytesOf } from "../load.js";
import { memoryUsed } from "../module.js";
import { Outbox } from "../outbox.js";
import { SessionError, type Session } from "../session.js";

type Data = Parameters<WebSocket["send"]>[0];
type SendOptions = Parameters<WebSocket["send"]>[1];
type Callback = (error?: Error) => void;
type Record = (direction: Direction, message: Uint8Array) => void;

export interface Limits {
  /** The longest message that may be received. */
  message: number;
  /** Past this `memoryUsed()`, a socket that takes more is closed. */
  memory: number;
}

const INTERNAL_ERROR = 1011;
const TOO_LONG = 1009;
const TRY_AGAIN_LATER = 1013;

const BINARY_TYPES = {
  nodebuffer: (message: Buffer) => message,
  arraybuffer: (message: Buffer) => new Uint8Array(message).buffer,
  fragments: (message: Buffer) => [message],
  blob: (message: Buffer) => new Blob([new Uint8Array(message)]),
};

/** A server's end of a connection: the `WebSocket` of `ws`, with compression if the client has pgtp too. */
export class ServerSocket extends WebSocket {
  // The socket underneath keeps to Buffers, since frames must be decoded at once and in order.
  override binaryType: WebSocket["binaryType"] = "nodebuffer";

  #session: Session | undefined;
  #compression = "";
  #limits: Limits = { message: Infinity, memory: Infinity };
  #record: Record | undefined;
  #hasFailed = false;
  /** The start of a message that is being sent with `fin: false`. */
  #unfinished: { parts: Buffer[]; isText: boolean; isSecret: boolean } | undefined;
  readonly #outbox = new Outbox((error) => {
    this.#fail(error);
  });

  /** The name of the `Mix` in use, or empty for none. */
  get compression(): string {
    return this.#compression;
  }

  /** @internal */
  start(session: Session | undefined, limits: Limits, record: Record | undefined): void {
    this.#limits = limits;
    this.#record = record;
    if (!session?.opening) {
      session?.free();
      return;
    }
    this.#session = session;
    this.#compression = session.compression;
    super.send(session.opening);
  }

  /** With `compress: false` the message has no effect on the size of others, and is not recorded. */
  override send(data: Data, options: SendOptions | Callback = {}, callback?: Callback): void {
    if (typeof options === "function") [options, callback] = [{}, options];
    if (this.readyState !== this.OPEN || !(this.#session ?? this.#record)) {
      super.send(data, options, callback);
      return;
    }
    const { binary = typeof data !== "string" && typeof data !== "number", compress = true, fin = true } = options;
    this.#outbox.add(messageOf(data), (bytes) => {
      if (fin && !this.#unfinished) {
        this.#write(bytes, !binary, !compress, callback);
        return;
      }
      const whole = (this.#unfinished ??= { parts: [], isText: !binary, isSecret: false });
      whole.parts.push(Buffer.from(bytes));
      whole.isSecret ||= !compress;
      if (fin) {
        this.#unfinished = undefined;
        this.#write(Buffer.concat(whole.parts), whole.isText, whole.isSecret, callback);
      } else if (callback) {
        process.nextTick(callback);
      }
    });
  }

  override close(code?: number, reason?: string | Buffer): void {
    this.#outbox.after(() => {
      super.close(code, reason);
    });
  }

  /** `ws` hands over each frame, and the close, through this call. */
  override emit(event: string | symbol, ...values: unknown[]): boolean {
    if (event === "close") this.#endSession();
    if (event !== "message") return super.emit(event, ...values);
    if (this.#hasFailed) return false;
    let message;
    try {
      message = this.#decode(values[0] as Buffer, !values[1]);
    } catch (error) {
      this.#fail(error);
    }
    if (!message) return false;
    const { bytes, isText } = message;
    return super.emit(event, isText ? bytes : BINARY_TYPES[this.binaryType](bytes), !isText);
  }

  #write(bytes: Uint8Array, isText: boolean, isSecret: boolean, callback: Callback | undefined): void {
    if (!isSecret) this.#record?.("down", bytes);
    try {
      const before = memoryUsed();
      const frame = this.#session?.send(bytes, isText, isSecret);
      this.#checkGrowth(before);
      if (frame) [bytes, isText] = [Buffer.from(frame.bytes), frame.isText];
    } catch (error) {
      // The socket is then closing, so the callback gets an error.
      this.#fail(error);
    }
    super.send(bytes, { binary: !isText, compress: !isSecret }, callback);
  }

  #decode(frame: Buffer, isText: boolean): { bytes: Buffer; isText: boolean } | undefined {
    if (!this.#session) {
      if (frame.length <= this.#limits.message) return { bytes: frame, isText };
      throw new SessionError(`a message is over the limit of ${this.#limits.message} bytes`, TOO_LONG);
    }
    const before = memoryUsed();
    const received = this.#session.receive(frame, isText);
    this.#checkGrowth(before);
    if (received.kind === "answer") return undefined;
    const bytes = Buffer.from(received.bytes);
    if (received.kind === "decoded") this.#record?.("up", bytes);
    return { bytes, isText: received.isText };
  }

  /** Long messages make a session grow, and all sessions share the module's 4 GiB. */
  #checkGrowth(before: number): void {
    if (memoryUsed() <= Math.max(before, this.#limits.memory)) return;
    throw new SessionError("the server has no memory left for compression", TRY_AGAIN_LATER);
  }

  #fail(error: unknown): void {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    super.close(error instanceof SessionError ? error.closeCode : INTERNAL_ERROR);
    this.#endSession();
    // An error that nobody listens for would end the process.
    if (this.listenerCount("error") > 0) super.emit("error", error);
  }

  #endSession(): void {
    this.#session?.free();
    this.#session = undefined;
  }

  /** @internal */
  static {
    // The types of `ws` call this getter a field, so a subclass cannot declare it.
    Object.defineProperty(this.prototype, "bufferedAmount", {
      get(this: ServerSocket): number {
        return Reflect.get(WebSocket.prototype, "bufferedAmount", this) + this.#outbox.bytes;
      },
    });
  }
}

/** What `ws` would send for a value. */
function messageOf(data: Data | undefined): Uint8Array | Blob {
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  if (data instanceof Blob) return data;
  return Buffer.from(typeof data === "number" ? String(data) : ((data ?? "") as string));
}
