// The WebAssembly module, which everything shares. Its side is in ../wasm.

import { read } from "./load.js";

export type Pointer = number;

/** @internal The calls that return a pointer give 0 on failure, and the others a negative number. */
interface Exports {
  memory: WebAssembly.Memory;
  heap_used(): number;
  exchange_new(): Pointer;
  exchange_input(exchange: Pointer, length: number): Pointer;
  mix_new(exchange: Pointer, hasModel: boolean): Pointer;
  mix_free(mix: Pointer): void;
  offers_new(): Pointer;
  offers_add(offers: Pointer, mix: Pointer): void;
  offers_free(offers: Pointer): void;
  encoder_new(exchange: Pointer, mix: Pointer, mode: number, direction: number, bare: boolean): Pointer;
  encoder_encode(exchange: Pointer, encoder: Pointer, number: number): number;
  encoder_acknowledge(encoder: Pointer, number: number): void;
  encoder_free(encoder: Pointer): void;
  decoder_new(exchange: Pointer, mix: Pointer, mode: number, direction: number, bare: boolean): Pointer;
  decoder_decode(exchange: Pointer, decoder: Pointer, number: number, cap: number): number;
  decoder_free(decoder: Pointer): void;
  link_new(exchange: Pointer, offers: Pointer, sends: number, fullHeaders: boolean, seed: bigint): Pointer;
  link_send(exchange: Pointer, link: Pointer): number;
  link_send_ack(exchange: Pointer, link: Pointer): number;
  link_receive(exchange: Pointer, link: Pointer, cap: number): number;
  link_agreement(link: Pointer): number;
  link_free(link: Pointer): void;
  url_without_offer(exchange: Pointer): void;
  session_client(exchange: Pointer, offers: Pointer, random: bigint): Pointer;
  session_server(exchange: Pointer, offers: Pointer, maxMessage: number): Pointer;
  session_compression(exchange: Pointer, session: Pointer): void;
  session_send(exchange: Pointer, session: Pointer, isText: boolean, isSecret: boolean): number;
  session_receive(exchange: Pointer, session: Pointer, isText: boolean): number;
  session_free(session: Pointer): void;
}

/** What the library refused, and why. */
export class PgtpError extends Error {
  override name = "PgtpError";
}

/** @internal */
export let wasm: Exports;
export let exchange: Pointer;

let loading: Promise<void> | undefined;
let bytes = new Uint8Array();
let words = new Uint32Array();

/** @internal */
export const utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder("utf-8", { ignoreBOM: true }) };

/** Loads the module once. A failed load can be tried again. */
export function loadModule(): Promise<void> {
  loading ??= instantiate().catch((cause: unknown) => {
    loading = undefined;
    throw new PgtpError(`cannot start pgtp, which needs WebAssembly with SIMD: ${String(cause)}`, { cause });
  });
  return loading;
}

async function instantiate(): Promise<void> {
  let module;
  try {
    module = await WebAssembly.compile(new Uint8Array(await read(new URL("./pgtp.wasm", import.meta.url))));
  } catch {
    // Some bundlers move the code and leave that file behind. All follow an import, but this copy is larger.
    const { default: base64 } = await import("./embedded.js");
    module = await WebAssembly.compile(Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)));
  }
  wasm = (await WebAssembly.instantiate(module)).exports as unknown as Exports;
  exchange = wasm.exchange_new();
}

/** Growth of the memory empties all views of it. */
function renewViews(): void {
  if (bytes.length > 0) return;
  bytes = new Uint8Array(wasm.memory.buffer);
  words = new Uint32Array(wasm.memory.buffer);
}

/** Sets the input of the next call. */
export function put(input: Uint8Array): void {
  const start = wasm.exchange_input(exchange, input.length) >>> 0;
  if (start === 0) throw new PgtpError(`there is no memory for ${input.length} bytes`);
  renewViews();
  bytes.set(input, start);
}

/** Where the last call's bytes start, or end. */
const replyWord = (place: 0 | 1) => words[(exchange >>> 2) + place];

/** The last call's bytes. The next call overwrites them. */
export function reply(): Uint8Array {
  renewViews();
  return bytes.subarray(replyWord(0), replyWord(1));
}

/** The last call's bytes, to keep. */
export function replyCopy(): Uint8Array<ArrayBuffer> {
  renewViews();
  return bytes.slice(replyWord(0), replyWord(1));
}

export function replyText(): string {
  return utf8.decoder.decode(reply());
}

export function checked(status: number): number {
  if (status < 0) throw new PgtpError(replyText());
  return status;
}

export function random(): bigint {
  return crypto.getRandomValues(new BigUint64Array(1))[0] ?? 0n;
}

/** The bytes that all models, sockets, links, encoders and decoders hold. */
export function memoryUsed(): number {
  return exchange ? wasm.heap_used() >>> 0 : 0;
}
