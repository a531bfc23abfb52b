import { once } from "node:events";
import { fileURLToPath } from "node:url";

import { CompressedWebSocket, Mix } from "pgtp";
import { CompressedWebSocketServer } from "pgtp/ws";
import { WebSocket } from "ws";

export const GOLDEN = fileURLToPath(new URL("../../../tests/mix/golden/", import.meta.url));
export const PGTP = process.env.PGTP ?? "pgtp";

export const untrained = await Mix.load();
export const [older, newer] = await Promise.all(["v1", "v2"].map((v) => Mix.load({ model: `${GOLDEN}${v}.model` })));

/** Gives whole numbers below a limit, the same ones for the same seed. */
export function seeded(seed) {
  return (limit) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
}

export const noise = (random, length) => Buffer.alloc(length).map(() => random(256));

/** A server on loopback that lasts for one test. */
export async function listen(test, options = {}, Server = CompressedWebSocketServer) {
  const server = new Server({ host: "127.0.0.1", port: 0, compression: untrained, ...options });
  await once(server, "listening");
  test.after(() => {
    for (const socket of server.clients) socket.terminate();
    return new Promise((resolve) => server.close(resolve));
  });
  return Object.assign(server, { url: `ws://127.0.0.1:${server.address().port}` });
}

export function client(url, options = {}) {
  const socket = new CompressedWebSocket(url, { compression: untrained, WebSocket, ...options });
  socket.binaryType = "arraybuffer";
  return socket;
}

/** An open client, the server's end, and the request. */
export async function connect(server, socket = client(server.url)) {
  const [accepted] = await Promise.all([once(server, "connection"), once(socket, "open")]);
  return [socket, ...accepted];
}

/** The next messages at either end, as strings and Buffers. */
export function messages(socket, count) {
  const all = [];
  return new Promise((resolve) => {
    socket.addEventListener("message", function add({ data }) {
      if (all.push(typeof data === "string" ? data : Buffer.from(data)) < count) return;
      socket.removeEventListener("message", add);
      resolve(all);
    });
  });
}

export async function carry(from, to, list, options) {
  const received = messages(to, list.length);
  for (const message of list) from.send(message, options);
  return received;
}

/** A pair whose client has seen the server's first frame. */
export async function settled(server, socket = client(server.url)) {
  server.once("connection", (peer) => peer.send("first"));
  const [ends] = await Promise.all([connect(server, socket), messages(socket, 1)]);
  return ends;
}

/** The types of the error and close events that follow, and the close's code. */
export function ending(socket) {
  const seen = [];
  socket.addEventListener("error", () => seen.push("error"));
  return new Promise((resolve) => socket.addEventListener("close", ({ code }) => resolve([...seen, code])));
}
