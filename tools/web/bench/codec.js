/**
 * The nanoseconds to encode and to decode a message, as a caller of the package sees them. Each line is a connection's
 * messages in hexadecimal. It is also sent to a page, so it uses nothing from outside itself.
 */
export async function timeCodec({ entry, model, lines }) {
  const { Decoder, Encoder, Mix } = await import(entry);
  const mix = await Mix.load({ model });
  const unhex = (hex) => new Uint8Array(hex.length / 2).map((_, at) => parseInt(hex.slice(2 * at, 2 * at + 2), 16));
  let [encoding, decoding, count] = [0, 0, 0];
  for (const messages of lines.map((line) => line.split(" ").map(unhex))) {
    const [encoder, decoder] = [new Encoder(mix), new Decoder(mix)];
    const start = performance.now();
    const wire = messages.map((message) => encoder.encode(message));
    const middle = performance.now();
    const decoded = wire.map((packet) => decoder.decode(packet));
    decoding += performance.now() - middle;
    encoding += middle - start;
    count += messages.length;
    const isSame = (message, at) =>
      message.length === decoded[at].length && message.every((b, i) => b === decoded[at][i]);
    if (!messages.every(isSame)) throw new Error("a message changed");
    encoder.free();
    decoder.free();
  }
  mix.free();
  return [encoding, decoding].map((milliseconds) => (milliseconds * 1e6) / count);
}
