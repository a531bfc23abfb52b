// Usage: node main.js NATIVE [NAME CAPTURE MODEL]... `run` prepares those.

import { execFileSync, fork } from "node:child_process";
import assert from "node:assert/strict";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

import { CompressedWebSocket, Mix } from "pgtp";
import { WebSocket } from "ws";

import { launch } from "../test/chromium.js";
import { timeCodec } from "./codec.js";
import { SETTINGS } from "./settings.js";

const SOCKET_ROUNDS = 3;
const CODEC_ROUNDS = 9;
/** Short captures are replayed by several clients at once, until there are this many messages. */
const LEAST_MESSAGES = 20_000;

const [native, ...workloads] = process.argv.slice(2);
const runNative = (...options) => execFileSync(native, options, { encoding: "utf8", maxBuffer: Infinity });
const least = (rounds) => rounds[0].map((_, place) => Math.min(...rounds.map((round) => round[place])));

/** Receives one connection's messages, and checks each. */
async function receive(url, setting, compression, messages) {
  const socket = setting.usesMix
    ? new CompressedWebSocket(url, { compression, WebSocket })
    : new WebSocket(url, { perMessageDeflate: true });
  socket.binaryType = "arraybuffer";
  let count = 0;
  socket.onmessage = ({ data }) => {
    assert.ok(messages[count++].equals(new Uint8Array(data)));
    if (count === messages.length) socket.close();
  };
  await once(socket, "close");
  assert.equal(count, messages.length);
}

async function compareSockets(recorded, model) {
  const copies = Math.ceil(LEAST_MESSAGES / recorded.flat().length);
  const connections = Array(copies).fill(recorded).flat();
  const count = connections.flat().length;
  const compression = await Mix.load({ model });
  const server = fork(new URL("server.js", import.meta.url), { serialization: "advanced" });
  const ask = async (question) => (server.send(question), (await once(server, "message"))[0]);
  await ask({ model, connections });

  const rounds = SETTINGS.map(() => []);
  for (let round = 0; round < SOCKET_ROUNDS; round++) {
    for (const [place, setting] of SETTINGS.entries()) {
      const url = `ws://127.0.0.1:${await ask({ setting })}`;
      await Promise.all(connections.map((messages, at) => receive(`${url}/${at}`, setting, compression, messages)));
      rounds[place].push(await ask({}));
    }
  }
  server.disconnect();

  console.log(`${count} messages on ${connections.length} connections`);
  const rows = rounds.map(least).map(([bytes, microseconds], place) => {
    const each = (total) => Number((total / count).toFixed(2));
    return [SETTINGS[place].name, { "bytes a message": each(bytes), "server CPU, µs": each(microseconds) }];
  });
  console.table(Object.fromEntries(rows));
}

async function compareCodecs(browser, lines, capture, model) {
  const page = await browser.newPage();
  await page.route("**", (route) => {
    const path = new URL(route.request().url()).pathname;
    if (path === "/") return route.fulfill({ body: "", contentType: "text/html" });
    return route.fulfill({ path: path === "/model" ? model : fileURLToPath(new URL(`..${path}`, import.meta.url)) });
  });
  await page.goto("http://localhost/");
  const runners = {
    native: () => JSON.parse(runNative("time", capture, model)),
    Node: () => timeCodec({ entry: "pgtp", model, lines }),
    Chromium: () => page.evaluate(timeCodec, { entry: "/dist/index.js", model: "/model", lines }),
  };
  const rounds = { native: [], Node: [], Chromium: [] };
  for (let round = 0; round < CODEC_ROUNDS; round++) {
    for (const [name, run] of Object.entries(runners)) rounds[name].push(await run());
  }
  await page.close();

  const rows = Object.entries(rounds).map(([name, times]) => {
    const [encode, decode] = least(times).map((time, place) => {
      return `${(time / 1000).toFixed(2)} µs, ${(time / least(rounds.native)[place]).toFixed(2)} of native`;
    });
    return [name, { encode, decode }];
  });
  console.table(Object.fromEntries(rows));
}

const browser = await launch();
console.log(`Node ${process.versions.node}, Chromium ${browser.version()}`);
while (workloads.length > 0) {
  const [name, capture, model] = workloads.splice(0, 3);
  const lines = runNative("messages", capture).trim().split("\n");
  const connections = lines.map((line) => line.split(" ").map((hex) => Buffer.from(hex, "hex")));
  console.log(`\n${name}`);
  await compareSockets(connections, model);
  await compareCodecs(browser, lines, capture, model);
}
await browser.close();
