// Six players who wander about for 1,800 ticks. Usage: node bots.js [URL]

import { CompressedWebSocket, Mix } from "pgtp";
import { WebSocket } from "ws";

import { SIZE } from "./arena.js";

const server = process.argv[2] ?? "http://127.0.0.1:8080";
const compression = await Mix.load();

for (let bot = 0; bot < 6; bot++) {
  const socket = new CompressedWebSocket(`${server}/play`, { compression, WebSocket });
  let ticks = 0;
  socket.onerror = ({ error }) => {
    throw error;
  };
  socket.onmessage = () => {
    if (Math.random() < 0.1) socket.send(JSON.stringify([0, 0].map(() => Math.floor(Math.random() * SIZE))));
    if (++ticks === 1800) socket.close();
  };
}
