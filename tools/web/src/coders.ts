import { directionNumber, modeNumber, packetLimit, wholeNumber, type Direction, type Mode } from "./arguments.js";
import { Handle } from "./handle.js";
import { bytesOf } from "./load.js";
import type { Mix } from "./mix.js";
import { checked, exchange, put, replyCopy, wasm, type Pointer } from "./module.js";

/** An encoder and its decoder need the same options. */
export interface CoderOptions {
  /** Default: `stream`. */
  mode?: Mode;
  /** Default: `down`. */
  direction?: Direction;
  /** Leaves out the tag by which a decoder refuses another model's packets. */
  bare?: boolean;
}

export interface DecoderOptions extends CoderOptions {
  /** A longer packet is refused. One hostile byte can ask for this much work. Default: 64 KiB. At most 1 MiB. */
  maxPacket?: number;
}

function make(kind: "encoder" | "decoder", mix: Mix, options: CoderOptions): Pointer {
  const { mode = "stream", direction = "down", bare = false } = options;
  return wasm[`${kind}_new`](exchange, mix.pointer, modeNumber(mode), directionNumber(direction), bare);
}

function packetNumber(mode: Mode | undefined, number: number | undefined): number {
  return mode === "acked" ? wholeNumber("the packet's number", number) : 0;
}

/** Compresses one direction of one connection, a packet at a time. */
export class Encoder extends Handle {
  readonly #mode: Mode | undefined;

  constructor(mix: Mix, options: CoderOptions = {}) {
    super("encoder", make("encoder", mix, options));
    this.#mode = options.mode;
  }

  /** The result must be delivered even if it is empty. `acked` mode needs a `number`, which must increase. */
  encode(packet: ArrayBufferLike | ArrayBufferView, number?: number): Uint8Array<ArrayBuffer> {
    put(bytesOf(packet));
    checked(wasm.encoder_encode(exchange, this.pointer, packetNumber(this.#mode, number)));
    return replyCopy();
  }

  /** In `acked` mode, says that the peer has decoded this packet. */
  acknowledge(number: number): void {
    wasm.encoder_acknowledge(this.pointer, packetNumber(this.#mode, number));
  }
}

/** Decodes what an {@link Encoder} wrote. */
export class Decoder extends Handle {
  readonly #mode: Mode | undefined;
  readonly #maxPacket: number;

  constructor(mix: Mix, options: DecoderOptions = {}) {
    super("decoder", make("decoder", mix, options));
    this.#mode = options.mode;
    this.#maxPacket = packetLimit(options.maxPacket);
  }

  /** Throws a `PgtpError` if it refuses the input. In `stream` mode it then refuses all that follows. */
  decode(input: ArrayBufferLike | ArrayBufferView, number?: number): Uint8Array<ArrayBuffer> {
    put(bytesOf(input));
    checked(wasm.decoder_decode(exchange, this.pointer, packetNumber(this.#mode, number), this.#maxPacket));
    return replyCopy();
  }
}
