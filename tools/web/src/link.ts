import { directionNumber, packetLimit, type Direction } from "./arguments.js";
import { Handle } from "./handle.js";
import { bytesOf } from "./load.js";
import { listOf, withOffers, type Compression } from "./mix.js";
import { checked, exchange, put, random, replyCopy, replyText, wasm } from "./module.js";

const UNTRAINED = -1;

export interface LinkOptions {
  /** `down` on the server and `up` on the client. Two equal peers must take one each. */
  sends: Direction;
  /** Up to 15 choices. */
  compression: Compression;
  /** A longer packet is refused. One hostile byte can ask for this much work. Default: 64 KiB. At most 1 MiB. */
  maxPacket?: number;
  /** Spends about ten bytes a packet, so that no datagram is too late to be told apart. */
  fullHeaders?: boolean;
}

/**
 * Compression for one peer, both ways, over a channel that may lose, repeat and reorder datagrams. Both ends need
 * one. It numbers packets, carries acks and agrees on a model. It resends nothing.
 */
export class Link extends Handle {
  /** How many datagrams `receive` has refused. */
  refused = 0;
  /** Why it refused the last of them. */
  lastRefusal = "";
  readonly #names: string[];
  readonly #maxPacket: number;

  constructor({ sends, compression, maxPacket, fullHeaders = false }: LinkOptions) {
    const list = listOf(compression);
    const direction = directionNumber(sends);
    super(
      "link",
      withOffers(list, (offers) => wasm.link_new(exchange, offers, direction, fullHeaders, random())),
    );
    this.#names = list.map((mix) => mix.name);
    this.#maxPacket = packetLimit(maxPacket);
  }

  /** The name of the `Mix` in use. It is empty until the ends agree, which takes up to two round trips. */
  get compression(): string {
    const place = wasm.link_agreement(this.pointer);
    return place === UNTRAINED ? "mix" : (this.#names[place] ?? "");
  }

  /** The datagram to send for a packet. */
  send(packet: ArrayBufferLike | ArrayBufferView): Uint8Array<ArrayBuffer> {
    put(bytesOf(packet));
    checked(wasm.link_send(exchange, this.pointer));
    return replyCopy();
  }

  /** For a tick with nothing to send: a datagram, if the peer is owed an ack. */
  sendAck(): Uint8Array<ArrayBuffer> | undefined {
    return wasm.link_send_ack(exchange, this.pointer) ? replyCopy() : undefined;
  }

  /** The packet in a datagram. There is none in a bare ack, nor in one that is refused and so counts as lost. */
  receive(datagram: ArrayBufferLike | ArrayBufferView): Uint8Array<ArrayBuffer> | undefined {
    put(bytesOf(datagram));
    const status = wasm.link_receive(exchange, this.pointer, this.#maxPacket);
    if (status < 0) {
      this.refused += 1;
      this.lastRefusal = replyText();
    }
    return status > 0 ? replyCopy() : undefined;
  }
}
