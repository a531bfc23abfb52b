using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    internal static class SocketTests
    {
        public static void AClientTalksToTheRustServer()
        {
            var (keys, keyFile) = (KeyPair.Generate(), Program.NewPath());
            keys.Save(keyFile);
            using Process server = Process.Start(new ProcessStartInfo(Program.RustServer, $"\"{keyFile}\" 127.0.0.1:0")
            {
                RedirectStandardOutput = true,
                UseShellExecute = false,
            });
            try
            {
                string address = server.StandardOutput.ReadLine().Split(' ').Last();
                using Host nameless = Host.Dial(address, null, keys.PublicKey, default, out _);
                Equal("Refused: give a name", Next(nameless, EventKind.Closed).Closed!.ToString());

                using HostConfig config = new HostConfig().Compress("mix").WithHistory(Delivery.Unreliable);
                using Host client = Host.Dial(address, config, keys.PublicKey, Utf8("ada"), out Peer peer);
                Next(client, EventKind.Connected);
                Has("mix", client.Info(peer)!.Value.Down);
                That(client.HasHistory(peer, Delivery.Unreliable));
                foreach (byte[] packet in Samples.Packets.Take(30).Append(Samples.Noise(100_000)))
                {
                    client.Send(peer, packet, packet.Length % 2 == 0 ? Delivery.ReliableOrdered : Delivery.Unreliable);
                    client.Flush();
                    SameBytes(packet, Next(client, EventKind.Message).Data);
                }

                int port = client.Port;
                client.Rebind("127.0.0.1:0");
                That(client.Port != port);
                client.Send(peer, Utf8("moved"), Delivery.ReliableOrdered);
                client.WhileLoading(() => Thread.Sleep(20));
                Equal("moved", Utf8(Next(client, EventKind.Message).Data));

                Equal(0, client.Shutdown(5, "adiós"));
                string line;
                do line = server.StandardOutput.ReadLine();
                while (!line.Contains("adiós", StringComparison.Ordinal) && !line.Contains("timed", StringComparison.Ordinal));
                Has("adiós", line);
            }
            finally
            {
                server.Kill();
                server.WaitForExit();
            }
        }

        public static void AWaitWithNothingToGiveLastsItsTimeout()
        {
            using Host host = Listen();
            var clock = Stopwatch.StartNew();
            That(!host.Wait(TimeSpan.Zero, out _) && !host.Wait(TimeSpan.FromMilliseconds(250), out _));
            That(clock.ElapsedMilliseconds >= 249, $"{clock.Elapsed}");
            Refused(Status.Io, "in use", () => Listen(host.Port));
        }

        internal static Host Listen(int port = 0) => Host.Listen($"127.0.0.1:{port}", null, KeyPair.Generate().SecretKey);

        private static HostEvent Next(Host host, EventKind kind)
        {
            That(host.Wait(TimeSpan.FromMinutes(1), out HostEvent next), $"no {kind}");
            That(next.Kind == kind, $"{next.Kind} {next.Closed}");
            return next;
        }
    }
}
