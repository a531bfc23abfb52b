using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Pgtp.Bench
{
    /// <summary>
    /// Times the same work in C# and in C, in turns, by the thread's CPU time. Each figure is a median, and the ratio is
    /// taken within each turn, so that a change in the machine's speed touches both sides.
    /// </summary>
    internal static class Program
    {
        private const double SecondsForARow = 0.75;
        private const int PacketCount = 2000;

        private static int Main(string[] args)
        {
            if (args.Length is not (2 or 3))
            {
                Console.Error.WriteLine("usage: Bench.dll TRAINING_CAPTURE CAPTURE [PART_OF_A_NAME]");
                return 2;
            }
            using var trainer = new Trainer("");
            trainer.NoSecrets();
            trainer.AddCapture(args[0]);
            using Model model = trainer.Train(out _);
            var read = new C.Bytes[PacketCount];
            byte[][] small = read.Take((int)C.ReadPackets(C.Text(args[1]), read, read.Length)).Select(it => it.ToArray()).ToArray();
            byte[] stream = small.SelectMany(packet => packet).ToArray();
            foreach (byte[][] packets in new[] { small, Cut(stream, 1000), Cut(stream, 8000) })
            {
                Console.WriteLine($"\n| {packets.Average(it => it.Length):F0} bytes | C, ns | C# over C |\n|---|---|---|");
                CompareAll(model, packets, args.ElementAtOrDefault(2) ?? "");
            }
            return 0;
        }

        private static byte[][] Cut(byte[] stream, int length) =>
            Enumerable.Range(0, stream.Length / length).Select(i => stream.AsSpan(i * length, length).ToArray()).ToArray();

        private static void CompareAll(Model model, byte[][] packets, string only)
        {
            var job = new C.Job
            {
                Model = new C.Bytes(model.ToBytes()),
                Packets = C.Copy(Array.ConvertAll(packets, packet => new C.Bytes(packet))),
                Count = packets.Length,
            };
            void Row(string name, string? codec, Func<Timing> c, Func<Loops, Timing> managed)
            {
                job.Codec = C.Text(codec);
                var loops = new Loops(codec, model, packets);
                if (name.Contains(only, StringComparison.Ordinal)) Compare(name, packets, c, () => managed(loops));
            }

            foreach (var (codec, mode) in new[] { ("mix-fast", Mode.Stream), ("mix", Mode.Stream), ("mix", Mode.Datagram), ("mix", Mode.Acked) })
            {
                job.Mode = (int)mode;
                Row($"`{codec}` {mode}", codec, () => C.Codec(job), loops => loops.Codec(mode));
            }
            Row("A link, both ends", "mix", () => C.Link(job), loops => loops.Link());
            Row("Hosts with `mix`", "mix", () => C.Hosts(job), loops => loops.Hosts());
            Row("Hosts, uncompressed", null, () => C.Hosts(job), loops => loops.Hosts());
            Row("No sockets, with `mix`", "mix", () => C.Endpoints(job), loops => loops.Endpoints());
            Row("No sockets, uncompressed", null, () => C.Endpoints(job), loops => loops.Endpoints());
            Row("Recording", null, () => InAFile(path => C.Recorder(job, C.Text(path))), loops => InAFile(loops.Recorder));
        }

        private static double Median(IEnumerable<double> values)
        {
            double[] sorted = values.OrderBy(value => value).ToArray();
            return sorted[sorted.Length / 2];
        }

        private static Timing InAFile(Func<string, Timing> loop)
        {
            string path = Path.Combine(Path.GetTempPath(), Path.GetRandomFileName());
            Timing timing = loop(path);
            File.Delete(path);
            return timing;
        }

        private static void Compare(string name, byte[][] packets, Func<Timing> c, Func<Timing> managed)
        {
            var rounds = new List<(Timing C, Timing Managed)>();
            for (double end = C.CpuTime() + SecondsForARow; C.CpuTime() < end;) rounds.Add((c(), managed()));
            int bytes = packets.Sum(packet => packet.Length);
            // A poll that the system interrupts runs out of time, and leaves its message for the next.
            int incomplete = rounds.RemoveAll(it => it.C.Bytes != bytes || it.Managed.Bytes != bytes);
            if (incomplete >= rounds.Count)
            {
                throw new InvalidDataException($"{name} did not deliver all {bytes} bytes");
            }
            void Print(string part, Func<Timing, double> seconds)
            {
                double nanoseconds = Median(rounds.Select(it => seconds(it.C))) * 1e9 / packets.Length;
                double ratio = Median(rounds.Select(it => seconds(it.Managed) / seconds(it.C)));
                Console.WriteLine($"| {name}{part} | {nanoseconds:F0} | {ratio:F2} |");
            }
            bool hasTwoParts = rounds[0].C.Second > 0;
            Print(hasTwoParts ? ", encode" : "", timing => timing.First);
            if (hasTwoParts) Print(", decode", timing => timing.Second);
        }
    }
}
