import { closeEvent, errorEvent, SocketEvents, type Closing } from "./events.js";
import { bytesOf } from "./load.js";
import { listOf, type Compression } from "./mix.js";
import { utf8 } from "./module.js";
import { Outbox } from "./outbox.js";
import { Session, withoutOffer, type Payload } from "./session.js";

export interface ClientOptions {
  compression: Compression;
  /** The game's own subprotocols. pgtp adds none. */
  protocols?: string | string[] | undefined;
  /** The class to connect with, such as that of `ws` in Node. Default: the global one. */
  WebSocket?: new (url: string, protocols: string[]) => object;
}

const ABNORMAL: Closing = { code: 1006, reason: "", wasClean: false };

/** The standard `WebSocket`, with compression if the server has pgtp too. */
export class CompressedWebSocket extends SocketEvents {
  static readonly CONNECTING = 0;
  static readonly OPEN = 1;
  static readonly CLOSING = 2;
  static readonly CLOSED = 3;
  readonly CONNECTING = 0;
  readonly OPEN = 1;
  readonly CLOSING = 2;
  readonly CLOSED = 3;

  readonly url: string;
  binaryType: "blob" | "arraybuffer" = "blob";

  #socket: WebSocket;
  /** There is none once the connection is plain or over. */
  #session: Session | undefined;
  #compression = "";
  /** Connects without the offer, in case the server refused the URL because of it. */
  #retry: (() => WebSocket) | undefined;
  #isClosing = false;
  #hasFailed = false;
  readonly #outbox = new Outbox((error) => {
    this.#fail(error);
  });

  constructor(url: string | URL, options: ClientOptions) {
    super();
    const list = listOf(options.compression);
    const Socket = (options.WebSocket ?? globalThis.WebSocket) as typeof WebSocket | undefined;
    if (!Socket) throw new TypeError("there is no global WebSocket: pass that of `ws` as the option `WebSocket`");
    const protocols = [options.protocols ?? []].flat();
    const plain = String(url);
    const connect = (url: string) => this.#listenTo(new Socket(url, protocols));

    if (list.length === 0) {
      this.#socket = connect(plain);
      this.url = this.#socket.url;
      return;
    }
    this.#session = Session.client(list);
    this.#retry = () => connect(plain);
    this.#socket = connect(plain + (plain.includes("?") ? "&" : "?") + this.#session.opening);
    this.url = withoutOffer(this.#socket.url);
  }

  /** The name of the `Mix` in use, or empty for none. It is known by the time of the first message. */
  get compression(): string {
    return this.#compression;
  }

  get readyState(): 0 | 1 | 2 | 3 {
    const state = this.#socket.readyState;
    if (this.#retry) return this.CONNECTING;
    return this.#isClosing && state === this.OPEN ? this.CLOSING : state;
  }

  /** The bytes that wait to be sent, after compression. */
  get bufferedAmount(): number {
    return this.#socket.bufferedAmount + this.#outbox.bytes;
  }

  get protocol(): string {
    return this.#socket.protocol;
  }

  get extensions(): string {
    return this.#socket.extensions;
  }

  /** With `compress: false` the message has no effect on the size of others, and the server does not record it. */
  send(data: string | ArrayBufferLike | ArrayBufferView | Blob, { compress = true } = {}): void {
    if (this.readyState === this.CONNECTING) throw new DOMException("the socket is not open yet", "InvalidStateError");
    if (this.#isClosing) return;
    const message = messageOf(data);
    const isText = typeof message === "string";
    this.#outbox.add(isText ? utf8.encoder.encode(message) : message, (bytes) => {
      this.#write(this.#session?.send(bytes, isText, !compress) ?? { bytes, isText });
    });
  }

  close(code?: number, reason?: string): void {
    // The socket's own checks would come too late behind a Blob.
    if (code !== undefined && code !== 1000 && !(code >= 3000 && code <= 4999)) {
      throw new DOMException("the code must be 1000, or from 3000 to 4999", "InvalidAccessError");
    }
    if (utf8.encoder.encode(reason).length > 123) throw new DOMException("the reason is over 123 bytes", "SyntaxError");
    this.#isClosing = true;
    this.#retry = undefined;
    this.#outbox.after(() => {
      this.#socket.close(code, reason);
    });
  }

  #listenTo(socket: WebSocket): WebSocket {
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#retry = undefined;
      this.dispatchEvent(new Event("open"));
    };
    socket.onmessage = (event: MessageEvent<string | ArrayBuffer>) => {
      this.#receive(event);
    };
    socket.onerror = (event: Event & { error?: unknown }) => {
      if (!this.#retry && !this.#hasFailed) this.dispatchEvent(errorEvent(event.error));
    };
    socket.onclose = (event) => {
      this.#endSession();
      const retry = this.#retry;
      this.#retry = undefined;
      if (retry) this.#socket = retry();
      else this.dispatchEvent(closeEvent(this.#hasFailed ? ABNORMAL : event));
    };
    return socket;
  }

  #write({ bytes, isText }: Payload): void {
    this.#socket.send(isText ? utf8.decoder.decode(bytes) : new Uint8Array(bytes));
  }

  #receive({ data: frame, origin }: MessageEvent<string | ArrayBuffer>): void {
    if (this.#isClosing) return;
    let message: string | ArrayBuffer | undefined;
    try {
      message = this.#session ? this.#decode(this.#session, frame) : frame;
    } catch (error) {
      this.#fail(error);
    }
    if (message === undefined) return;
    const data = typeof message === "string" || this.binaryType === "arraybuffer" ? message : new Blob([message]);
    this.dispatchEvent(new MessageEvent("message", { data, origin }));
  }

  #decode(session: Session, frame: string | ArrayBuffer): string | ArrayBuffer | undefined {
    const isText = typeof frame === "string";
    const received = session.receive(isText ? utf8.encoder.encode(frame) : new Uint8Array(frame), isText);
    if (received.kind === "greeting") {
      this.#write(received);
      this.#compression = session.compression;
      return undefined;
    }
    const message = received.isText ? utf8.decoder.decode(received.bytes) : received.bytes.slice().buffer;
    if (!this.#compression) this.#endSession();
    return message;
  }

  /** As a browser fails a connection: an error, and then a close that is not clean. */
  #fail(error: unknown): void {
    if (this.#hasFailed) return;
    this.#hasFailed = this.#isClosing = true;
    this.#socket.close();
    this.#endSession();
    this.dispatchEvent(errorEvent(error));
  }

  #endSession(): void {
    this.#session?.free();
    this.#session = undefined;
  }
}

/** The standard sends any other value as text. */
function messageOf(data: unknown): string | Uint8Array | Blob {
  if (data instanceof Blob) return data;
  const isBuffer = () => /^\[object (Shared)?ArrayBuffer]$/.test(Object.prototype.toString.call(data));
  if (typeof data === "string") return data;
  return ArrayBuffer.isView(data) || isBuffer() ? bytesOf(data as ArrayBuffer) : String(data);
}
