import { constants } from "node:zlib";

/** Both ends keep their context, with the largest window, and no message is too short to be compressed. */
const deflate = (options) => ({ threshold: 0, concurrencyLimit: 100, zlibDeflateOptions: { memLevel: 9, ...options } });

export const SETTINGS = [
  { name: "no compression" },
  { name: "permessage-deflate 1", perMessageDeflate: deflate({ level: 1, memLevel: 8 }) },
  { name: "permessage-deflate 9", perMessageDeflate: deflate({ level: 9 }) },
  { name: "permessage-deflate 9, filtered", perMessageDeflate: deflate({ level: 9, strategy: constants.Z_FILTERED }) },
  { name: "mix", usesMix: true },
  { name: "mix with a model", usesMix: true, usesModel: true },
];
