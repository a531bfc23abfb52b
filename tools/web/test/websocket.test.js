import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { memoryUsed } from "pgtp";
import { WebSocket, WebSocketServer } from "ws";

import { carry, client, connect, ending, listen, messages, newer, noise, older } from "./support.js";
import { seeded, settled, untrained } from "./support.js";

const random = seeded(3);
const MESSAGES = ["", "\ufeffsnow \u2603", Buffer.of(), Buffer.of(0xf7), Buffer.of(0xf8, 1), "a".repeat(9000)];
for (let count = 0; count < 300; count++) MESSAGES.push(random(2) ? `at ${random(99)}` : noise(random, random(9)));

async function checkBothWays(one, other, list = MESSAGES, options) {
  assert.deepEqual(await carry(one, other, list, options), list);
  assert.deepEqual(await carry(other, one, list, options), list);
}

for (const [name, onClient, onServer, expected] of [
  ["the client's favourite", [newer, older], [older, newer], newer.name],
  ["untrained mix if the models differ", older, newer, "mix"],
  ["nothing if the client has an empty list", [], newer, ""],
  ["nothing if the server has an empty list", newer, [], ""],
]) {
  test(`the ends use ${name}`, async (t) => {
    const server = await listen(t, { compression: onServer });
    const [socket, peer] = await settled(server, client(server.url, { compression: onClient }));
    assert.deepEqual([socket.compression, peer.compression], [expected, expected]);
    await checkBothWays(socket, peer);
    await checkBothWays(socket, peer, MESSAGES, { compress: false });
  });
}

test("messages shrink on the wire, and secrets do not", async (t) => {
  const [socket, peer, request] = await settled(await listen(t, { perMessageDeflate: true }));
  assert.equal(socket.extensions, "");
  const list = Array(100).fill("the same forty bytes, again and again...");
  for (const [compress, least, most] of [
    [true, 200, 800],
    [false, 4200, 4600],
  ]) {
    const { bytesRead, bytesWritten } = request.socket;
    await checkBothWays(socket, peer, list, { compress });
    for (const bytes of [request.socket.bytesRead - bytesRead, request.socket.bytesWritten - bytesWritten]) {
      assert.ok(least <= bytes && bytes <= most, `${bytes} bytes`);
    }
  }
});

test("a client may send as soon as it is open", async (t) => {
  const server = await listen(t);
  const socket = client(server.url);
  assert.throws(() => socket.send("early"), { name: "InvalidStateError" });
  socket.onopen = () => MESSAGES.forEach((message) => socket.send(message));
  const [peer] = await once(server, "connection");
  assert.deepEqual(await messages(peer, MESSAGES.length), MESSAGES);
});

test("a client without pgtp is served as before, with permessage-deflate", async (t) => {
  const server = await listen(t, { perMessageDeflate: true });
  const [socket, peer] = await connect(server, new WebSocket(server.url));
  assert.deepEqual([peer.compression, peer.extensions], ["", "permessage-deflate"]);
  await checkBothWays(socket, peer);
});

for (const [name, Server, options] of [
  ["with pgtp", undefined, {}],
  ["without pgtp", WebSocketServer, {}],
  ["that refuses a URL with an offer", WebSocketServer, { verifyClient: ({ req }) => req.url === "/play?room=7" }],
]) {
  test(`the game's URL and subprotocols work with a server ${name}`, async (t) => {
    const server = await listen(t, { ...options, handleProtocols: (offered) => [...offered].at(-1) }, Server);
    const url = `${server.url}/play?room=7`;
    const [socket, peer, request] = await connect(server, client(url, { protocols: ["v2", "v1"] }));
    assert.deepEqual([socket.url, socket.protocol, socket.readyState], [url, "v1", socket.OPEN]);
    assert.equal(request.url.replace(Server ? /&pgtp=.*/ : "", ""), "/play?room=7");
    await checkBothWays(socket, peer);
    assert.equal(socket.compression, Server ? "" : "mix");
  });
}

test("long messages arrive whole", async (t) => {
  const [socket, peer] = await settled(await listen(t));
  const lengths = [2 ** 16, 2 ** 16 + 1, 2 ** 20, 2 ** 20 + 1, 5e6];
  const list = lengths.flatMap((length) => [Buffer.alloc(length, "snapshot"), "x".repeat(length)]);
  await checkBothWays(socket, peer, [...list, noise(random, 2 ** 16), "short"]);
});

test("views, Blobs and fragments keep their place, even ahead of a close", async (t) => {
  const server = await listen(t);
  for (const side of [0, 1]) {
    const ends = await settled(server);
    const [from, to, reused] = [ends[side], ends[1 - side], Uint16Array.of(1, 2, 3)];
    const [received, closed] = [messages(to, 4), ending(to)];
    from.send(new Blob(["blob"]));
    from.send(reused.subarray(1, 2));
    from.send(reused.buffer);
    from.send(7);
    assert.ok(from.bufferedAmount >= 13);
    reused.fill(0);
    from.close(4000, "bye");
    assert.deepEqual(await received, [Buffer.from("blob"), Buffer.of(2, 0), Buffer.of(1, 0, 2, 0, 3, 0), "7"]);
    assert.deepEqual(await closed, [4000]);
  }
  const [socket, peer] = await settled(server);
  const whole = messages(socket, 1);
  peer.send(Buffer.of(0xe2), { binary: false, fin: false });
  peer.send(Buffer.of(0x98, 0x83));
  assert.deepEqual(await whole, ["\u2603"]);
});

test("binaryType is obeyed at both ends", async (t) => {
  const [socket, peer] = await settled(await listen(t));
  socket.binaryType = "blob";
  peer.binaryType = "arraybuffer";
  socket.send(Buffer.of(1));
  peer.send(Buffer.of(2));
  const [[data], [event]] = await Promise.all([once(peer, "message"), once(socket, "message")]);
  assert.deepEqual([data, await event.data.text()], [Uint8Array.of(1).buffer, "\x02"]);
});

test("bufferedAmount and the callback show a peer that does not read", async (t) => {
  const [socket, peer] = await settled(await listen(t));
  const long = Buffer.alloc(2 ** 24);
  peer.pause();
  socket.send(long);
  assert.ok(socket.bufferedAmount > 2 ** 23);
  const received = messages(peer, 1);
  peer.resume();
  await received;
  const written = new Promise((resolve) => peer.send(long, resolve));
  assert.ok(peer.bufferedAmount > 2 ** 23);
  assert.ifError(await written);
  assert.deepEqual([socket.bufferedAmount, peer.bufferedAmount], [0, 0]);
  peer.close();
  assert.match((await new Promise((resolve) => peer.send("late", resolve))).message, /not open/);
});

test("a refused or abandoned connection ends with one error and one close", async (t) => {
  let requests = 0;
  const server = await listen(t, { verifyClient: () => ++requests < 0 });
  assert.deepEqual(await ending(client(server.url)), ["error", 1006]);
  const abandoned = client(server.url);
  assert.throws(() => abandoned.close(1002), { name: "InvalidAccessError" });
  abandoned.close();
  assert.deepEqual(await ending(abandoned), ["error", 1006]);
  assert.deepEqual([requests, abandoned.readyState], [2, abandoned.CLOSED]);
});

test("maxPayload limits the message, however it travels", async (t) => {
  const server = await listen(t, { maxPayload: 100 });
  for (const [compression, compress] of [
    [untrained, true],
    [untrained, false],
    [[], false],
  ]) {
    const [socket, peer] = await settled(server, client(server.url, { compression }));
    peer.on("error", () => {});
    assert.deepEqual(await carry(socket, peer, [Buffer.alloc(100)], { compress }), [Buffer.alloc(100)]);
    socket.send(Buffer.alloc(101), { compress });
    assert.deepEqual(await ending(socket), [1009]);
  }
});

/** Lets a test write frames under a client's session. */
function exposed() {
  return class Exposed extends WebSocket {
    constructor(...values) {
      super(...values);
      Exposed.last = this;
    }
  };
}

test("hostile frames close their own socket, and its memory is freed", async (t) => {
  const server = await listen(t);
  const [bystander, bystandersPeer] = await settled(server);
  await checkBothWays(bystander, bystandersPeer);
  const [before, Exposed] = [memoryUsed(), exposed()];
  for (let round = 0; round < 30; round++) {
    const [socket, peer] = await settled(server, client(server.url, { WebSocket: Exposed }));
    assert.ok(memoryUsed() > before + 200_000);
    const endings = Promise.all([ending(socket), new Promise((resolve) => peer.on("close", resolve))]);
    const isClientHostile = round % 2 === 0;
    for (let count = 0; count < 2000; count++) {
      const frame = noise(random, random(20));
      if (isClientHostile) Exposed.last.send(frame);
      else WebSocket.prototype.send.call(peer, frame);
    }
    const [seen] = await endings;
    if (isClientHostile) assert.ok([1002, 1007, 1009].includes(seen[0]), String(seen));
    else assert.deepEqual(seen, ["error", 1006]);
    assert.ok(memoryUsed() <= before);
  }
  await checkBothWays(bystander, bystandersPeer);
});

test("past maxMemory, new connections are plain", async (t) => {
  const server = await listen(t, { maxMemory: 0 });
  const [socket, peer] = await settled(server);
  assert.deepEqual([socket.compression, peer.compression], ["", ""]);
  await checkBothWays(socket, peer);
});

test("past twice maxMemory, a connection that grows is closed, and others carry on", async (t) => {
  const count = 8 + Math.ceil(memoryUsed() / 1e6);
  const maxMemory = memoryUsed() + count * 600_000;
  const server = await listen(t, { maxMemory });
  const pairs = [];
  while (pairs.length < count) pairs.push(await settled(server, client(server.url)));
  const [bystander, ...greedy] = pairs;
  const long = Array(40).fill(Buffer.alloc(2 ** 16, "snapshot"));
  let outcome;
  for (const [socket, peer] of greedy) {
    outcome = await Promise.race([ending(socket), carry(socket, peer, long)]);
    if (outcome.length === 1) break;
  }
  assert.deepEqual(outcome, [1013]);
  await checkBothWays(...bystander.slice(0, 2), ["short"]);
});
