import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";

import { Decoder, Encoder, Link, memoryUsed, Mix, PgtpError } from "pgtp";

import { GOLDEN, newer, noise, older, seeded, untrained } from "./support.js";

/** The columns of a golden file that have the default level. */
const COLUMNS = { stream: 2, datagram: 4, acked: 5 };
const ACK_LAG = 3;

function goldenRows(name) {
  const file = readFileSync(GOLDEN + name);
  const lines = String(name.endsWith(".gz") ? gunzipSync(file) : file).trim();
  return lines.split("\n").map((line) => line.split(",").map((hex) => new Uint8Array(Buffer.from(hex, "hex"))));
}

test("the module is under 100 kB gzipped", () => {
  const size = gzipSync(readFileSync(new URL("pgtp.wasm", import.meta.resolve("pgtp")))).length;
  assert.ok(size < 100_000, `it has ${size} bytes`);
});

for (const [name, mix, direction, count] of [
  ["v1.packets", older, "down", 1200],
  ["v2-down.packets.gz", newer, "down", 1400],
  ["v2-up.packets.gz", newer, "up", 1400],
  ["v3.packets.gz", await Mix.load({ model: `${GOLDEN}v3.model` }), "down", 800],
]) {
  test(`the golden packets of ${name} decode, and so does what is written for them now`, () => {
    const rows = goldenRows(name);
    assert.equal(rows.length, count);
    for (const [mode, column] of Object.entries(COLUMNS)) {
      const options = { mode, direction, bare: true };
      const [encoder, golden, own] = [Encoder, Decoder, Decoder].map((Coder) => new Coder(mix, options));
      rows.forEach((row, number) => {
        assert.deepEqual(golden.decode(row[column], number), row[0]);
        if (number >= ACK_LAG) encoder.acknowledge(number - ACK_LAG);
        const written = encoder.encode(row[0], number);
        assert.deepEqual(own.decode(written, number), row[0]);
        // From format 2 on, an encoder may choose other forms.
        if (mix === older) assert.deepEqual(written, row[column]);
      });
      for (const coder of [encoder, golden, own]) coder.free();
    }
  });
}

test("a model is named by its hash, and a bad file by its fault", async () => {
  assert.deepEqual([untrained.name, newer.name], ["mix", "mix@b8be9894c8e0b76a631c6654efbc9a2a"]);
  const file = readFileSync(`${GOLDEN}v1.model`);
  assert.equal((await Mix.load({ model: file })).name, older.name);
  await assert.rejects(Mix.load({ model: `${GOLDEN}v1.packets` }), /v1.packets: not a pgtp model/);
  await assert.rejects(Mix.load({ model: file.subarray(0, 99) }), /cut short/);
  file[99] ^= 1;
  await assert.rejects(Mix.load({ model: file }), /checksum/);
});

test("wrong arguments are refused before they reach the module", () => {
  const encoder = new Encoder(untrained, { mode: "acked" });
  assert.throws(() => new Encoder(untrained, { mode: "fast" }), TypeError);
  assert.throws(() => new Link({ sends: "left", compression: untrained }), TypeError);
  assert.throws(() => new Link({ sends: "up", compression: Promise.resolve() }), /await Mix.load/);
  assert.throws(() => new Link({ sends: "up", compression: [newer, ...Array(16).fill(older)] }), /limit of 15/);
  assert.throws(() => new Decoder(untrained, { maxPacket: -1 }), RangeError);
  assert.throws(() => encoder.encode("text", 1), TypeError);
  assert.throws(() => encoder.encode(Buffer.of(1)), RangeError);
  assert.throws(() => encoder.encode(Buffer.alloc(2 ** 20 + 1), 1), /over the limit/);
  assert.throws(() => new Decoder(older).decode(new Encoder(newer).encode(Buffer.of(1))), /another codec/);
  encoder.free();
  encoder.free();
  assert.throws(() => encoder.encode(Buffer.of(1), 1), /has been freed/);
});

test("altered packets give bytes within the cap or an error, and never a trap", () => {
  const random = seeded(1);
  const rows = goldenRows("v2-down.packets.gz");
  let refused = 0;
  for (let round = 0; round < 90; round++) {
    const [mode, column] = Object.entries(COLUMNS)[round % 3];
    const decoder = new Decoder([newer, older, untrained][random(3)], { mode, bare: true, maxPacket: 2000 });
    for (let number = 0; number < 150; number++) {
      const input = random(4) ? rows[number][column].slice() : noise(random, random(40));
      if (!random(4)) input[random(input.length)] = random(256);
      try {
        assert.ok(decoder.decode(input, random(20) ? number : random(2 ** 53)).length <= 2000);
      } catch (error) {
        if (!(error instanceof PgtpError)) throw error;
        refused += 1;
      }
    }
    decoder.free();
  }
  assert.ok(refused > 0);
});

test("links agree on a model, and deliver exactly through loss, repeats and reordering", () => {
  const random = seeded(2);
  const server = new Link({ sends: "down", compression: [older, newer] });
  const client = new Link({ sends: "up", compression: newer });
  assert.equal(client.compression, "");
  const travelling = [];
  let [raw, sent, delivered] = [0, 0, 0];
  for (const [packet] of goldenRows("v1.packets")) {
    const datagram = server.send(packet);
    [raw, sent] = [raw + packet.length, sent + datagram.length];
    for (let copies = [0, 2][random(10)] ?? 1; copies > 0; copies--) travelling.push([datagram, packet]);
    while (travelling.length > 2) {
      const [[arrived, expected]] = travelling.splice(random(2), 1);
      const received = client.receive(arrived);
      if (received) assert.deepEqual(received, expected);
      delivered += Number(received !== undefined);
    }
    const ack = client.sendAck();
    if (ack) assert.equal(server.receive(ack), undefined);
  }
  assert.deepEqual([server.compression, client.compression], [newer.name, newer.name]);
  assert.match(client.lastRefusal, /duplicate/);
  assert.ok(delivered > 1000 && client.refused > 50 && sent < 0.7 * raw, `${delivered} delivered in ${sent / raw}`);

  const before = memoryUsed();
  for (let count = 0; count < 3000; count++) client.receive(noise(random, random(30)));
  assert.ok(memoryUsed() - before < 2 ** 21);
});
