// Usage: node server.js [--port N] [--record FILE] [--tick MILLISECONDS]

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { parseArgs } from "node:util";

import { Mix } from "pgtp";
import { Recorder } from "pgtp/recorder";
import { CompressedWebSocketServer } from "pgtp/ws";

import { Arena } from "./arena.js";

const MODEL = "page/arena.model";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

const text = { type: "string" };
const { port = 8080, record, tick = 33 } = parseArgs({ options: { port: text, record: text, tick: text } }).values;

const http = createServer(async (request, response) => {
  const [, isPackage, name] = /^\/(pgtp\/)?(\w+\.\w+)$/.exec(request.url === "/" ? "/index.html" : request.url) ?? [];
  const file = await readFile(`${isPackage ? "node_modules/pgtp/dist" : "page"}/${name}`).catch(() => undefined);
  if (file) response.setHeader("Content-Type", TYPES[extname(name)] ?? "application/octet-stream").end(file);
  else response.writeHead(404).end();
});

const compression = await Mix.load(existsSync(MODEL) ? { model: MODEL } : {});
const recorder = record ? new Recorder(record) : undefined;
const server = new CompressedWebSocketServer({ server: http, path: "/play", maxPayload: 1024, compression, recorder });
const arena = new Arena();

server.on("connection", (socket) => {
  const id = arena.join();
  socket.send(JSON.stringify({ id }));
  socket.on("message", (message) => arena.steer(id, message.toString()));
  socket.on("error", (error) => console.error(`player ${id}: ${error.message}`));
  socket.on("close", () => arena.dots.delete(id));
});

setInterval(() => {
  const snapshot = arena.tick();
  // A player who has fallen behind skips snapshots.
  for (const socket of server.clients) if (socket.bufferedAmount < 4096) socket.send(snapshot);
}, Number(tick));

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, async () => {
    if (recorder) console.log("recorded", await recorder.close());
    process.exit();
  });
}

http.listen(Number(port), "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}`));
