// JavaScript's values as the module's numbers. A wrong one must not reach it.

const DIRECTIONS = ["down", "up"] as const;
const MODES = ["stream", "datagram", "acked"] as const;
export const MAX_PACKET = 1 << 20;

/** `down` is from server to client. */
export type Direction = (typeof DIRECTIONS)[number];

/** What a codec may draw on: all earlier packets, none, or those that were acknowledged. */
export type Mode = (typeof MODES)[number];

function placeIn(choices: readonly string[], choice: string): number {
  const place = choices.indexOf(choice);
  if (place < 0) throw new TypeError(`expected one of ${choices.join(", ")}, but got ${choice}`);
  return place;
}

export const directionNumber = (direction: Direction): number => placeIn(DIRECTIONS, direction);
export const modeNumber = (mode: Mode): number => placeIn(MODES, mode);

export function wholeNumber(name: string, value: number | undefined, most = Number.MAX_SAFE_INTEGER): number {
  if (value !== undefined && Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new RangeError(`${name} must be a whole number from 0 to ${most}, but is ${String(value)}`);
}

export const packetLimit = (maxPacket = 1 << 16): number => wholeNumber("maxPacket", maxPacket, MAX_PACKET);
