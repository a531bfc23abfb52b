import { Handle } from "./handle.js";
import { read, type Source } from "./load.js";
import { exchange, loadModule, PgtpError, put, replyText, wasm, type Pointer } from "./module.js";

export interface LoadOptions {
  /** A file from `pgtp train`. Without one, each connection learns from nothing. */
  model?: Source | undefined;
}

/**
 * What an end can use, its favourite first. The ends take the first of the client's that the server has too, or
 * else untrained `mix`. An empty list turns compression off.
 */
export type Compression = Mix | readonly Mix[];

/** The `mix` codec, with its model if it has one. Any number of connections can share it. */
export class Mix extends Handle {
  /** `mix`, and then `@` and the model's hash if there is one. */
  readonly name = replyText();

  private constructor(pointer: Pointer) {
    super("mix", pointer);
  }

  static async load({ model }: LoadOptions = {}): Promise<Mix> {
    const [file] = await Promise.all([model === undefined ? undefined : read(model), loadModule()]);
    if (file) put(file);
    const pointer = wasm.mix_new(exchange, file !== undefined);
    if (pointer === 0 && (typeof model === "string" || model instanceof URL)) {
      throw new PgtpError(`${String(model)}: ${replyText()}`);
    }
    return new Mix(pointer);
  }
}

/** @internal */
export function listOf(compression: Compression): readonly Mix[] {
  const list: unknown[] = [compression].flat();
  if (list.every((mix) => mix instanceof Mix)) return list;
  throw new TypeError("compression must be what `await Mix.load()` gives, or a list of those");
}

/** @internal The module's copy of a list, which outlasts its members. */
export function offersOf(list: readonly Mix[]): Handle {
  const offers = new Handle("offers", wasm.offers_new());
  for (const mix of list) wasm.offers_add(offers.pointer, mix.pointer);
  return offers;
}

/** @internal */
export function withOffers<T>(list: readonly Mix[], make: (offers: Pointer) => T): T {
  const offers = offersOf(list);
  try {
    return make(offers.pointer);
  } finally {
    offers.free();
  }
}
