// One end of a WebSocket, without the socket. See docs/formats/websocket.md.

import { Handle } from "./handle.js";
import { withOffers, type Mix } from "./mix.js";
import { exchange, PgtpError, put, random, reply, replyText, utf8, wasm, type Pointer } from "./module.js";

const TEXT = 1;
const DECODED = 2;
const GREETING = 4;
const ANSWER = 8;

/** A frame or a message. The next call into the module overwrites its bytes. */
export interface Payload {
  bytes: Uint8Array;
  isText: boolean;
}

export interface Received extends Payload {
  /** A greeting is to be sent back, and an answer ignored. */
  kind: "decoded" | "plain" | "greeting" | "answer";
}

export class SessionError extends PgtpError {
  readonly closeCode: number;

  constructor(message: string, closeCode: number) {
    super(message);
    this.closeCode = closeCode;
  }
}

function flagsOf(status: number): number {
  if (status < 0) throw new SessionError(replyText(), -status);
  return status;
}

export function withoutOffer(url: string): string {
  put(utf8.encoder.encode(url));
  wasm.url_without_offer(exchange);
  return replyText();
}

export class Session extends Handle {
  /** For a client, the parameter to add to its URL. For a server, its greeting, or nothing if it stays plain. */
  readonly opening = replyText();

  private constructor(pointer: Pointer) {
    super("session", pointer);
  }

  static client(list: readonly Mix[]): Session {
    return withOffers(list, (offers) => new Session(wasm.session_client(exchange, offers, random())));
  }

  static server(offers: Handle, url: string, maxMessage: number): Session {
    put(utf8.encoder.encode(url));
    return new Session(wasm.session_server(exchange, offers.pointer, maxMessage));
  }

  get compression(): string {
    wasm.session_compression(exchange, this.pointer);
    return replyText();
  }

  send(message: Uint8Array, isText: boolean, isSecret: boolean): Payload {
    put(message);
    const flags = flagsOf(wasm.session_send(exchange, this.pointer, isText, isSecret));
    return { bytes: reply(), isText: (flags & TEXT) !== 0 };
  }

  receive(frame: Uint8Array, isText: boolean): Received {
    put(frame);
    const flags = flagsOf(wasm.session_receive(exchange, this.pointer, isText));
    const kind = flags & DECODED ? "decoded" : flags & GREETING ? "greeting" : flags & ANSWER ? "answer" : "plain";
    return { bytes: reply(), isText: (flags & TEXT) !== 0, kind };
  }
}
