// The example game in Chromium. EXAMPLE is a copy of its folder with the packed package installed, and ARENA is the
// Rust server. .ci/web makes both.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { after, test } from "node:test";

import { WebSocket, WebSocketServer } from "ws";

import { launch } from "./chromium.js";
import { listen, PGTP } from "./support.js";

const { EXAMPLE: cwd, ARENA } = process.env;
assert.ok(cwd && ARENA, "run this through .ci/web");
for (const file of ["match.pcap", "page/arena.model"]) rmSync(`${cwd}/${file}`, { force: true });

const browser = await launch();
after(() => browser.close());

async function serve(t, program, ...options) {
  const server = spawn(program, options, { cwd, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(server, "exit");
  const stop = () => (server.kill(), exited);
  t.after(stop);
  return { url: String(await once(server.stdout, "data")).trim(), stop };
}

const serveWithNode = (t, ...options) => serve(t, "node", "server.js", "--port=0", ...options);

async function open(t, url, prepare = () => {}) {
  const page = await browser.newPage();
  t.after(() => page.close());
  await prepare(page);
  await page.goto(url);
  return page;
}

/** Steers the player's dot to a place, which takes messages both ways. Returns the compression that the page shows. */
async function play(t, url, prepare) {
  const page = await open(t, url, prepare);
  await page.locator("#place", { hasText: /\d/ }).waitFor();
  const place = (await page.textContent("#place")).split(", ");
  const [x, y] = place.map((value) => Math.round(value / 8) + (value < 2048 ? 5 : -5));
  await page.hover("canvas", { position: { x, y } });
  await page.locator("#place", { hasText: `${8 * x}, ${8 * y}` }).waitFor();
  return page.textContent("#compression");
}

test("the example goes from a recording to a shipped model, which a Rust server serves too", async (t) => {
  const run = (program, ...options) => execFileSync(program, options, { cwd, stdio: "pipe" });
  assert.equal(await play(t, (await serveWithNode(t)).url), "mix");
  // Only bots are recorded, so that a slow machine does not make a longer match to train on.
  const recording = await serveWithNode(t, "--record=match.pcap", "--tick=1");
  run("node", "bots.js", recording.url, "150");
  await recording.stop();

  const { hash } = JSON.parse(run(PGTP, "train", "match.pcap", "-o", "page/arena.model", "--json"));
  for (const { url } of [await serveWithNode(t), await serve(t, ARENA, "0")]) {
    assert.equal(await play(t, url), `mix@${hash}`);
    assert.equal(await play(t, url, (page) => page.route("**/arena.model", (route) => route.abort())), "mix");
    const [welcome] = await once(new WebSocket(`${url}/play`), "message");
    assert.match(String(welcome), /^{"id":\d+}$/);
  }
});

test("the page works where a bundler has left pgtp.wasm behind", async (t) => {
  const answerWithHtml = (page) => page.route("**/pgtp.wasm", (route) => route.fulfill({ body: "<!doctype html>" }));
  assert.match(await play(t, (await serveWithNode(t)).url, answerWithHtml), /^mix/);
});

/** In the page: sends messages of each kind to an echoing server, and lists the events up to the close. */
async function converse({ url, protocols, isStandard }) {
  const { CompressedWebSocket, Mix } = await import("pgtp");
  const compression = await Mix.load();
  const socket = isStandard ? new WebSocket(url, protocols) : new CompressedWebSocket(url, { compression, protocols });
  const events = [];
  const describe = async (data) => (typeof data === "string" ? data : [await data.text(), data.constructor.name]);
  socket.onopen = () => socket.send("first");
  socket.onerror = () => events.push("error");
  socket.onmessage = ({ data, origin }) => {
    events.push(origin, describe(data));
    if (data === "last") socket.close(4000, "bye");
    if (data !== "first") return;
    for (const message of ["", new Blob(["blob"]), Uint8Array.of(0xf7), "\ufeffa\ud800", { a: 1 }])
      socket.send(message);
    for (const message of [new ArrayBuffer(0), "long".repeat(30_000), "last"]) socket.send(message);
  };
  const { code, reason, wasClean } = await new Promise((resolve) => (socket.onclose = resolve));
  const seen = [...(await Promise.all(events)), code, reason, wasClean, socket.url, socket.protocol, socket.readyState];
  return { seen, compression: socket.compression };
}

test("a page sees what it would with the browser's own WebSocket", async (t) => {
  const page = await open(t, (await serveWithNode(t)).url);
  for (const [options, Server, protocols, expected] of [
    [{}, undefined, undefined, "mix"],
    [{}, undefined, ["v2", "v1"], "mix"],
    [{}, WebSocketServer, undefined, ""],
    [{}, WebSocketServer, "v1", ""],
    [{ verifyClient: ({ req }) => req.url === "/" }, WebSocketServer, undefined, ""],
    [{ verifyClient: () => false }, undefined, undefined, ""],
  ]) {
    const server = await listen(t, options, Server);
    server.on("connection", (peer) => peer.on("message", (data, binary) => peer.send(data, { binary })));
    const standard = await page.evaluate(converse, { url: server.url, protocols, isStandard: true });
    const ours = await page.evaluate(converse, { url: server.url, protocols });
    assert.deepEqual(ours, { seen: standard.seen, compression: expected });
  }
});

/** In the page: sends packets between two links, over an unreliable and unordered data channel. */
async function overWebRtc() {
  const { Link, Mix } = await import("pgtp");
  const compression = await Mix.load();
  const peers = [new RTCPeerConnection(), new RTCPeerConnection()];
  const [host, guest] = peers.map((peer, side) => {
    peer.onicecandidate = ({ candidate }) => peers[1 - side].addIceCandidate(candidate);
    const channel = peer.createDataChannel("game", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
    channel.binaryType = "arraybuffer";
    return { channel, link: new Link({ sends: side ? "up" : "down", compression }) };
  });
  const opened = Promise.all([host, guest].map(({ channel }) => new Promise((resolve) => (channel.onopen = resolve))));
  for (const [from, to] of [peers, peers.toReversed()]) {
    await from.setLocalDescription();
    await to.setRemoteDescription(from.localDescription);
  }
  await opened;

  const received = [];
  host.channel.onmessage = ({ data }) => host.link.receive(data);
  guest.channel.onmessage = ({ data }) => {
    const packet = guest.link.receive(data);
    if (packet) received.push({ text: new TextDecoder().decode(packet), sent: data.byteLength });
    const ack = guest.link.sendAck();
    if (ack) guest.channel.send(ack);
  };
  for (let tick = 0; received.length < 200; tick++) {
    host.channel.send(host.link.send(new TextEncoder().encode(`tick ${tick}: all is quiet on the whole of the map`)));
    await new Promise((resolve) => setTimeout(resolve));
  }
  return { received, compression: guest.link.compression };
}

test("links compress a WebRTC data channel", async (t) => {
  const page = await open(t, (await serveWithNode(t)).url, (page) => page.context().grantPermissions(["microphone"]));
  const { received, compression } = await page.evaluate(overWebRtc);
  assert.equal(compression, "mix");
  for (const { text } of received) assert.match(text, /^tick \d+: all is quiet on the whole of the map$/);
  assert.ok(Math.min(...received.map(({ sent }) => sent)) < 20);
});
