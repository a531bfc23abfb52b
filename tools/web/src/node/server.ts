import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";

import { WebSocketServer, type ServerOptions as PlainOptions } from "ws";

import { wholeNumber } from "../arguments.js";
import type { Handle } from "../handle.js";
import { listOf, offersOf, type Compression } from "../mix.js";
import { memoryUsed } from "../module.js";
import { Session, withoutOffer } from "../session.js";
import type { Recorder } from "./recorder.js";
import { ServerSocket, type Limits } from "./socket.js";

export { ServerSocket };

export interface ServerOptions extends PlainOptions<typeof ServerSocket> {
  compression: Compression;
  /** Gets the messages of every connection, except secrets and whatever else a client sent uncompressed. */
  recorder?: Recorder | undefined;
  /**
   * While `memoryUsed()` is over this, new connections are plain. Past twice this, a connection that takes more is
   * closed with 1013. Default: 1 GiB. At most 1.5 GiB.
   */
  maxMemory?: number | undefined;
}

/** That of `ws`. */
const DEFAULT_MAX_PAYLOAD = 100 << 20;
/** `ws` keeps its limit in 32 bits, with a sign. */
const LARGEST_MAX_PAYLOAD = 2 ** 31 - 2;

/** The `WebSocketServer` of `ws`, which compresses for the clients that have pgtp, and serves all others as before. */
export class CompressedWebSocketServer extends WebSocketServer<typeof ServerSocket> {
  readonly #offers: Handle | undefined;
  readonly #recorder: Recorder | undefined;
  readonly #maxMemory: number;
  readonly #limits: Limits;

  constructor({ compression, recorder, maxMemory = 2 ** 30, ...options }: ServerOptions, callback?: () => void) {
    const list = listOf(compression);
    const { WebSocket = ServerSocket, maxPayload = DEFAULT_MAX_PAYLOAD } = options;
    if (WebSocket !== ServerSocket && !(WebSocket.prototype instanceof ServerSocket)) {
      throw new TypeError("the option `WebSocket` must be a class that extends ServerSocket");
    }
    wholeNumber("maxMemory", maxMemory, 1.5 * 2 ** 30);
    const maxMessage = Math.min(maxPayload > 0 ? maxPayload : Infinity, LARGEST_MAX_PAYLOAD);
    // Each client gets one message decoded in a turn of the event loop, so that none can hold up the others.
    // A frame can be a byte longer than its message.
    super({ allowSynchronousEvents: false, ...options, WebSocket, maxPayload: maxMessage + 1 }, callback);
    this.#offers = list.length > 0 ? offersOf(list) : undefined;
    this.#recorder = recorder;
    this.#maxMemory = maxMemory;
    this.#limits = { message: maxMessage, memory: 2 * maxMemory };
  }

  /** From here on, the request has the URL that the game asked for, without the client's offer. */
  override handleUpgrade(
    request: IncomingMessage,
    socket: Duplex,
    head: Buffer,
    callback: (socket: ServerSocket, request: IncomingMessage) => void,
  ): void {
    const url = request.url ?? "";
    if (this.#offers) request.url = withoutOffer(url);
    const offers = request.url !== url && memoryUsed() <= this.#maxMemory ? this.#offers : undefined;
    // A browser would deflate every frame again, and secrets too.
    if (offers) delete request.headers["sec-websocket-extensions"];
    super.handleUpgrade(request, socket, head, (accepted) => {
      const session = offers && Session.server(offers, url, this.#limits.message);
      accepted.start(session, this.#limits, this.#recorder?.connection());
      callback(accepted, request);
    });
  }
}
