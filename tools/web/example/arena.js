// The game's rules. Each dot moves towards its target. Drones pick their own.

export const SIZE = 4096;
const SPEED = 12;
const DRONES = 16;

const anywhere = () => [0, 0].map(() => Math.floor(Math.random() * SIZE));

export class Arena {
  /** @type {Map<number, { place: number[], target: number[] }>} */
  dots = new Map();
  #lastId = 0;

  constructor() {
    while (this.dots.size < DRONES) this.join();
  }

  join() {
    this.dots.set(++this.#lastId, { place: anywhere(), target: anywhere() });
    return this.#lastId;
  }

  /** Takes a player's message, which is `[x, y]` in JSON. */
  steer(id, text) {
    const target = /^\[(\d{1,4}),(\d{1,4})]$/.exec(text)?.slice(1).map(Number);
    if (target?.every((value) => value < SIZE)) this.dots.get(id).target = target;
  }

  /** Moves every dot, and returns the snapshot: the id, x and y of each, as 16-bit numbers. */
  tick() {
    const snapshot = [];
    for (const [id, dot] of this.dots) {
      dot.place = dot.place.map((at, axis) => at + Math.max(-SPEED, Math.min(SPEED, dot.target[axis] - at)));
      if (id <= DRONES && dot.place.every((at, axis) => at === dot.target[axis])) dot.target = anywhere();
      snapshot.push(id, ...dot.place);
    }
    return Uint16Array.from(snapshot);
  }
}
