using System.IO;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    internal static class GoldenTests
    {
        private const ulong AckLag = 3;

        private static readonly (Mode Mode, string Codec)[] Settings =
        {
            (Mode.Stream, "mix-fast"), (Mode.Stream, "mix"), (Mode.Stream, "mix-max"),
            (Mode.Datagram, "mix"), (Mode.Acked, "mix"), (Mode.Acked, "mix-fast"),
        };

        public static void Format1CodesAsItDid()
        {
            using Model model = Samples.OpenModel();
            Equal(("e47e444e23ae38df27ccd853d8e5dafb", "golden, generated"), (model.Hash, model.Label));
            byte[][][] columns = Samples.Columns("v1.packets");
            Equal((6, 1200), (columns.Length, columns[0].Length));
            for (int i = 0; i < 5; i++)
            {
                var codec = new Codec(Settings[i].Codec, model, Direction.Down);
                CheckDecodes(codec, Settings[i].Mode, columns[i + 1], columns[0]);
                CheckEncodes(codec, Settings[i].Mode, columns[i + 1], columns[0]);
            }
        }

        public static void Format2DecodesWhatItWrote()
        {
            using Model model = Model.FromBytes(File.ReadAllBytes(Samples.PathOf("v2.model")));
            Equal("b8be9894c8e0b76a631c6654efbc9a2a", model.Hash);
            CheckFile(model, Direction.Down, "v2-down.packets.gz", 1400);
            CheckFile(model, Direction.Up, "v2-up.packets.gz", 1400);
        }

        public static void Format3DecodesWhatItWrote()
        {
            using Model model = Samples.OpenModel("v3.model");
            CheckFile(model, Direction.Down, "v3.packets.gz", 800);
        }

        public static void UntrainedMixHasItsFingerprint() =>
            SameBytes(Samples.Unhex("b0a7d738649bcb5c168236f2c00051a1"), new Codec("mix").Fingerprint());

        private static void CheckFile(Model model, Direction direction, string name, int count)
        {
            byte[][][] columns = Samples.Columns(name);
            Equal(count, columns[0].Length);
            for (int i = 0; i < Settings.Length; i++)
            {
                CheckDecodes(new Codec(Settings[i].Codec, model, direction), Settings[i].Mode, columns[i + 1], columns[0]);
            }
        }

        private static void CheckDecodes(Codec codec, Mode mode, byte[][] wires, byte[][] packets)
        {
            using PacketDecoder decoder = codec.CreateDecoder(mode, bare: true);
            var buffer = new byte[1 << 16];
            for (uint i = 0; i < wires.Length; i++)
            {
                int length = mode == Mode.Acked ? decoder.Decode(i, wires[i], buffer) : decoder.Decode(wires[i], buffer);
                SameBytes(packets[i], new(buffer, 0, length));
            }
        }

        private static void CheckEncodes(Codec codec, Mode mode, byte[][] wires, byte[][] packets)
        {
            using PacketEncoder encoder = codec.CreateEncoder(mode, bare: true);
            for (uint i = 0; i < wires.Length; i++)
            {
                if (mode == Mode.Acked && i >= AckLag) encoder.Acknowledge(i - AckLag);
                SameBytes(wires[i], mode == Mode.Acked ? encoder.Encode(i, packets[i]) : encoder.Encode(packets[i]));
            }
        }
    }
}
