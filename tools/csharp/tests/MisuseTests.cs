using System;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    internal static class MisuseTests
    {
        public static void ADisposedObjectRefusesEveryUse()
        {
            Model model = Samples.OpenModel();
            var codec = new Codec("mix", model, Direction.Down);
            PacketEncoder encoder = codec.CreateEncoder(Mode.Stream);
            model.Dispose();
            That(encoder.Encode(Samples.Packets[0]).Length > 0);
            Throws<ObjectDisposedException>("Model", () => codec.CreateDecoder(Mode.Stream));
            Throws<ObjectDisposedException>("Model", () => new Link(Direction.Up, model).Dispose());
            encoder.Dispose();
            encoder.Dispose();
            Throws<ObjectDisposedException>("PacketEncoder", () => encoder.Encode(default));

            using Host host = SocketTests.Listen();
            Throws<ObjectDisposedException>("Model", () => host.AddCompression("mix", model));
            That(!host.Poll(out _));
        }

        public static void ASpanOutlivesItsOwner()
        {
            PacketEncoder encoder = new Codec("mix-fast").CreateEncoder(Mode.Stream);
            ReadOnlySpan<byte> wire = encoder.Encode(Samples.Noise(500_000));
            byte[] copy = wire.ToArray();
            encoder.Dispose();
            SameBytes(copy, wire);
        }

        public static void AKeptEventRefusesToShowAnothersData()
        {
            using Network network = new Network().Connect();
            network.Client.Send(network.ToServer, Utf8("first"));
            HostEvent kept = network.Next(network.Server, EventKind.Message).Event;
            Equal(network.ToClient, kept.Peer);
            Throws<InvalidOperationException>("ToArray", () => _ = kept.Data.Length);
            That(default(HostEvent).Data.IsEmpty);
        }

        public static void ThreadsThatShareAnEncoderGetRightBytesOrARefusal()
        {
            var codec = new Codec("mix-fast");
            using PacketEncoder shared = codec.CreateEncoder(Mode.Stream), alone = codec.CreateEncoder(Mode.Stream);
            byte[] packet = Samples.Packets[0];
            int encoded = 0, refused = 0;
            void Race()
            {
                while (Volatile.Read(ref refused) < 50)
                {
                    try
                    {
                        shared.Encode(packet);
                        Interlocked.Increment(ref encoded);
                    }
                    catch (InvalidOperationException refusal)
                    {
                        Has("Another thread", refusal.Message);
                        Interlocked.Increment(ref refused);
                    }
                }
            }
            Task other = Task.Run(Race);
            Race();
            other.Wait();
            for (int i = 0; i < encoded; i++) alone.Encode(packet);
            SameBytes(alone.Encode(Samples.Packets[1]), shared.Encode(Samples.Packets[1]));
        }

        public static void DisposingAHostEndsAnotherThreadsWait()
        {
            Host host = SocketTests.Listen();
            Task waiter = Task.Run(() => Throws<ObjectDisposedException>("Host", () => host.Wait(Timeout.InfiniteTimeSpan, out _)));
            Thread.Sleep(50);
            host.Dispose();
            That(waiter.Wait(TimeSpan.FromMinutes(1)));
        }

        public static void ACallbackMayThrowOrDisposeButNotCallBackIn()
        {
            Host host = SocketTests.Listen();
            int port = host.Port;
            Throws<FormatException>("bad map", () => host.WhileLoading(() => throw new FormatException("bad map")));
            Throws<InvalidOperationException>("is using this Host", () => host.WhileLoading(host.Flush));
            host.WhileLoading(() =>
            {
                host.Dispose();
                Refused(Status.Io, "in use", () => SocketTests.Listen(port));
            });
            SocketTests.Listen(port).Dispose();
        }

        public static void ALogHandlerThatThrowsStopsNothing()
        {
            TextWriter standardError = Console.Error;
            using var written = new StringWriter();
            Console.SetError(written);
            TransportLog.Set(LogLevel.Info, (_, _) => TransportLog.Set(LogLevel.Debug, null));
            new Network().Connect().Dispose();
            TransportLog.Set(LogLevel.Info, null);
            Console.SetError(standardError);
            Has("cannot replace itself", written.ToString());
        }

        public static void TheCollectorFreesWhatWasNotDisposed()
        {
            int port = 0;
            // Mono scans stacks conservatively, so the host must never have been on this one.
            var maker = new Thread(() => port = SocketTests.Listen().Port);
            maker.Start();
            maker.Join();
            Collect();
            SocketTests.Listen(port).Dispose();
        }

        public static void ARecorderIsDisposedWhileThreadsRecord()
        {
            string path = Program.NewPath();
            var recorder = new Recorder(path, new RecorderConfig { MaxFileBytes = 1 << 16 });
            Task[] threads = Enumerable.Range(0, 3).Select(_ => Task.Run(() => Throws<ObjectDisposedException>("Recorder", () =>
            {
                while (true) recorder.Record(0, Direction.Down, Samples.Packets[0]);
            }))).ToArray();
            while (recorder.Counts().Messages < 100) Thread.Yield();
            recorder.Dispose();
            Task.WaitAll(threads);
            That(new FileInfo(path).Length > 100);
        }

        internal static void Collect()
        {
            for (int i = 0; i < 5; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
