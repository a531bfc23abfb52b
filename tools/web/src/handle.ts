import { PgtpError, replyText, wasm, type Pointer } from "./module.js";

type Kind = "mix" | "offers" | "encoder" | "decoder" | "link" | "session";

const forgotten = new FinalizationRegistry<() => void>((free) => {
  free();
});

/** Owns an object in the module's memory. */
export class Handle {
  #pointer: Pointer;
  readonly #kind: Kind;
  readonly #free: () => void;

  /** @internal */
  constructor(kind: Kind, pointer: Pointer) {
    if (pointer === 0) throw new PgtpError(replyText());
    this.#pointer = pointer;
    this.#kind = kind;
    this.#free = wasm[`${kind}_free`].bind(undefined, pointer);
    forgotten.register(this, this.#free, this);
  }

  /** @internal */
  get pointer(): Pointer {
    if (this.#pointer === 0) throw new PgtpError(`this ${this.#kind} has been freed`);
    return this.#pointer;
  }

  /** Gives its memory back now. The garbage collector does so too, but it may take long. */
  free(): void {
    if (this.#pointer === 0) return;
    this.#pointer = 0;
    forgotten.unregister(this);
    this.#free();
  }
}
