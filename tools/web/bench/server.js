// The server, in a process of its own so that all of its CPU time can be counted, with that of zlib's threads.

import { on, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";

import { Mix } from "pgtp";
import { CompressedWebSocketServer } from "pgtp/ws";
import { WebSocketServer } from "ws";

const questions = on(process, "message");
const question = async () => (await questions.next()).value[0];

/** As in a game, a connection sends one message in a turn of the event loop. Returns the bytes of its frames. */
async function replay(socket, tcp, messages) {
  for (const message of messages) {
    await new Promise((resolve) => socket.send(message, resolve));
    await nextTurn();
  }
  return tcp.bytesWritten;
}

const { model, connections } = await question();
const [untrained, trained] = [await Mix.load(), await Mix.load({ model })];
process.on("disconnect", () => process.exit());
process.send("ready");

for (;;) {
  const { usesMix, usesModel, perMessageDeflate = false } = (await question()).setting;
  const options = { host: "127.0.0.1", port: 0, perMessageDeflate, compression: usesModel ? trained : untrained };
  const server = new (usesMix ? CompressedWebSocketServer : WebSocketServer)(options);
  let handshakes = 0;
  const replays = [];
  server.on("headers", (headers) => (handshakes += `${headers.join("\r\n")}\r\n\r\n`.length));
  server.on("connection", (socket, request) => {
    replays.push(replay(socket, request.socket, connections[parseInt(request.url.slice(1))]));
  });
  await once(server, "listening");
  const start = process.cpuUsage();
  process.send(server.address().port);

  await question();
  const { user, system } = process.cpuUsage(start);
  const bytes = (await Promise.all(replays)).reduce((sum, bytes) => sum + bytes, -handshakes);
  server.close();
  process.send([bytes, user + system]);
}
