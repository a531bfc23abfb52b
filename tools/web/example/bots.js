// Six players who wander about. Usage: node bots.js [URL [TICKS]]

import { CompressedWebSocket, Mix } from "pgtp";
import { WebSocket } from "ws";

import { SIZE } from "./arena.js";

const [server = "http://127.0.0.1:8080", lastTick = 1800] = process.argv.slice(2);
const compression = await Mix.load();

for (let bot = 0; bot < 6; bot++) {
  const socket = new CompressedWebSocket(`${server}/play`, { compression, WebSocket });
  let ticks = 0;
  socket.onerror = ({ error }) => {
    throw error;
  };
  socket.onmessage = () => {
    if (Math.random() < 0.1) socket.send(JSON.stringify([0, 0].map(() => Math.floor(Math.random() * SIZE))));
    if (++ticks === Number(lastTick)) socket.close();
  };
}
