// The library's recorder needs a thread and a file, which WebAssembly lacks. docs/formats/captures.md has the format.

import { createWriteStream, openSync, type WriteStream } from "node:fs";
import { finished } from "node:stream/promises";

import { directionNumber, MAX_PACKET, wholeNumber, type Direction } from "../arguments.js";

export interface RecorderOptions {
  /** Recording stops for good before the file would pass this size. Default: 1 GiB. */
  maxFileBytes?: number;
}

export interface Recorded {
  messages: number;
  /** Those over 1 MiB, past the file's limit, or that came while the disk was 32 MiB behind. */
  dropped: number;
}

const MAX_QUEUED = 32 << 20;
/** pcap in microseconds, big-endian, of raw IP packets of up to 2 MiB. */
const FILE_HEADER = Buffer.from("a1b2c3d4" + "00020004" + "0000000000000000" + "00200000" + "00000065", "hex");
const SERVER = { address: Buffer.from("fd706774700000000000000000000001", "hex"), port: 7700 };
const CLIENTS = { network: Buffer.from("fd70677470000001", "hex"), port: 50000 };
/** The IPv6 flow labels of a reliable ordered channel, and of an unreliable one. */
const CHANNELS = { reliable: 0x300, unreliable: 0x100 };
const UDP = 17;

/** Saves a game's messages before they are compressed or encrypted, in a file that every `pgtp` command reads. */
export class Recorder {
  readonly #file: WriteStream;
  readonly #closed: Promise<void>;
  readonly #recorded: Recorded = { messages: 0, dropped: 0 };
  #room: number;
  #connections = 0;

  /** Only its owner can read the file. An existing file is an error. */
  constructor(path: string | URL, { maxFileBytes = 2 ** 30 }: RecorderOptions = {}) {
    this.#room = wholeNumber("maxFileBytes", maxFileBytes) - FILE_HEADER.length;
    this.#file = createWriteStream(path, { fd: openSync(path, "wx", 0o600) });
    this.#closed = finished(this.#file);
    // A full disk must not stop the game. `close` reports it.
    this.#closed.catch(() => undefined);
    this.#file.write(FILE_HEADER);
  }

  /** A function that records one more player's messages. A server calls this itself. For a `Link`, say `unreliable`. */
  connection(channel: keyof typeof CHANNELS = "reliable"): (direction: Direction, message: Uint8Array) => void {
    const address = Buffer.concat([CLIENTS.network], 16);
    address.writeUInt32BE(++this.#connections, 12);
    const client = { address, port: CLIENTS.port };
    return (direction, message) => {
      const [source, destination] = directionNumber(direction) === 0 ? [SERVER, client] : [client, SERVER];
      const isKept =
        message.length <= MAX_PACKET && this.#write(record(source, destination, CHANNELS[channel], message));
      this.#recorded[isKept ? "messages" : "dropped"] += 1;
    };
  }

  /** Waits until everything is written. */
  async close(): Promise<Recorded> {
    this.#file.end();
    await this.#closed;
    return { ...this.#recorded };
  }

  #write(record: Buffer): boolean {
    if (!this.#file.writable || this.#file.writableLength > MAX_QUEUED) return false;
    this.#room -= record.length;
    if (this.#room >= 0) this.#file.write(record);
    return this.#room >= 0;
  }
}

/** A pcap record of UDP over IPv6, with no checksum. A long message becomes a jumbogram (RFC 2675). */
function record(source: typeof SERVER, destination: typeof SERVER, flowLabel: number, message: Uint8Array): Buffer {
  const udpLength = 8 + message.length;
  const isJumbo = udpLength > 0xffff;
  const headers = Buffer.alloc(16 + 40 + (isJumbo ? 16 : 8));
  const [ip, udp] = [headers.subarray(16), headers.subarray(-8)];

  const microseconds = Math.floor((performance.timeOrigin + performance.now()) * 1000);
  const length = ip.length + message.length;
  [Math.floor(microseconds / 1e6), microseconds % 1e6, length, length].forEach((field, place) => {
    headers.writeUInt32BE(field, 4 * place);
  });

  ip.writeUInt32BE((6 << 28) | flowLabel, 0);
  ip.writeUInt8(64, 7);
  ip.set(source.address, 8);
  ip.set(destination.address, 24);
  udp.writeUInt16BE(source.port, 0);
  udp.writeUInt16BE(destination.port, 2);
  if (isJumbo) {
    ip.set([UDP, 0, 0xc2, 4], 40);
    ip.writeUInt32BE(8 + udpLength, 44);
  } else {
    ip.writeUInt16BE(udpLength, 4);
    ip.writeUInt8(UDP, 6);
    udp.writeUInt16BE(udpLength, 4);
  }
  return Buffer.concat([headers, message]);
}
