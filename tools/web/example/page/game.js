import { CompressedWebSocket, Mix } from "pgtp";

const SCALE = 8;
const canvas = document.querySelector("canvas");
const context = canvas.getContext("2d");
const show = (id, text) => (document.getElementById(id).textContent = text);

// Until a model is shipped, the game uses untrained mix.
const compression = await Mix.load({ model: "/arena.model" }).catch(() => Mix.load());
const socket = new CompressedWebSocket(`ws://${location.host}/play`, { compression });
socket.binaryType = "arraybuffer";
let ownId;

socket.onmessage = ({ data }) => {
  if (typeof data === "string") {
    ownId = JSON.parse(data).id;
    show("compression", socket.compression || "none");
  } else {
    draw(new Uint16Array(data));
  }
};
socket.onclose = () => show("place", "no place: the connection has closed");

canvas.onpointermove = ({ offsetX, offsetY }) => {
  const target = [offsetX, offsetY].map((value) => Math.round(value) * SCALE);
  if (socket.readyState === socket.OPEN) socket.send(JSON.stringify(target));
};

function draw(snapshot) {
  context.clearRect(0, 0, canvas.width, canvas.height);
  for (let start = 0; start < snapshot.length; start += 3) {
    const [id, x, y] = snapshot.subarray(start, start + 3);
    context.fillStyle = id === ownId ? "crimson" : "gray";
    context.fillRect(x / SCALE - 4, y / SCALE - 4, 8, 8);
    if (id === ownId) show("place", `${x}, ${y}`);
  }
}
