export type { Direction, Mode } from "./arguments.js";
export { CompressedWebSocket, type ClientOptions } from "./client.js";
export { Decoder, Encoder, type CoderOptions, type DecoderOptions } from "./coders.js";
export { Link, type LinkOptions } from "./link.js";
export type { Source } from "./load.js";
export { Mix, type Compression, type LoadOptions } from "./mix.js";
export { memoryUsed, PgtpError } from "./module.js";
