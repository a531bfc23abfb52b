// The events of the standard WebSocket.

/* eslint-disable @typescript-eslint/no-unsafe-declaration-merging -- It only types EventTarget's own methods. */

export interface SocketEventMap {
  open: Event;
  message: MessageEvent;
  /** It has an `error` if the cause is known. */
  error: Event & { error?: unknown };
  close: Event & Closing;
}

type Listener<Type extends keyof SocketEventMap> = (event: SocketEventMap[Type]) => unknown;
// A server may be compiled without the browser's types.
type AnyListener = Parameters<EventTarget["addEventListener"]>[1];
type Options = Parameters<EventTarget["addEventListener"]>[2];

export interface SocketEvents {
  addEventListener<Type extends keyof SocketEventMap>(type: Type, listener: Listener<Type>, options?: Options): void;
  addEventListener(type: string, listener: AnyListener, options?: Options): void;
  removeEventListener<Type extends keyof SocketEventMap>(type: Type, listener: Listener<Type>, options?: Options): void;
  removeEventListener(type: string, listener: AnyListener, options?: Options): void;
}

export class SocketEvents extends EventTarget {
  onopen: Listener<"open"> | null = null;
  onmessage: Listener<"message"> | null = null;
  onerror: Listener<"error"> | null = null;
  onclose: Listener<"close"> | null = null;

  constructor() {
    super();
    this.addEventListener("open", (event) => this.onopen?.(event));
    this.addEventListener("message", (event) => this.onmessage?.(event));
    this.addEventListener("error", (event) => this.onerror?.(event));
    this.addEventListener("close", (event) => this.onclose?.(event));
  }
}

export interface Closing {
  code: number;
  reason: string;
  wasClean: boolean;
}

/** Node has no CloseEvent before version 23. */
export function closeEvent({ code, reason, wasClean }: Closing): Event {
  const closing = { code, reason, wasClean };
  return "CloseEvent" in globalThis ? new CloseEvent("close", closing) : Object.assign(new Event("close"), closing);
}

export function errorEvent(error: unknown): Event {
  return Object.assign(new Event("error"), error instanceof Error ? { error, message: error.message } : {});
}
