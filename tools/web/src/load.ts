/** A file's bytes, or where to get them: a URL, or in Node a path too. */
export type Source = string | URL | ArrayBuffer | ArrayBufferView;

export function bytesOf(data: ArrayBufferLike | ArrayBufferView): Uint8Array {
  if (data instanceof Uint8Array) return data;
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  // Uint8Array would take a string or a number for a length, and lose the data.
  if (typeof data !== "object" || !("byteLength" in data)) {
    throw new TypeError("expected an ArrayBuffer, or a view of one such as a Uint8Array");
  }
  return new Uint8Array(data);
}

export async function read(source: Source): Promise<Uint8Array> {
  if (typeof source !== "string" && !(source instanceof URL)) return bytesOf(source);
  const place = String(source);
  // Bundlers would try to follow an import.
  const files = (globalThis.process as Partial<NodeJS.Process> | undefined)?.getBuiltinModule?.("node:fs/promises");
  if (files && !/^(https?|data|blob):/.test(place)) {
    return files.readFile(place.startsWith("file:") ? new URL(place) : place);
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`cannot load ${place}: HTTP status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}
