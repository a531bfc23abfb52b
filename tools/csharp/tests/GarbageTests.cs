using System;
using System.Collections.Generic;
using System.Net;
using System.Runtime.InteropServices;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    internal static class GarbageTests
    {
        private const int Rounds = 200;

        private static readonly byte[] Buffer = new byte[1500];

        public static void TheCountSeesOneSmallObject() => That(Garbage((number, _) =>
        {
            if (number == 2 * Rounds - 1) GC.KeepAlive(new byte[1]);
        }) > 0);

        public static void CodecsMakeNone()
        {
            var codec = new Codec("mix");
            using PacketEncoder stream = codec.CreateEncoder(Mode.Stream), acked = codec.CreateEncoder(Mode.Acked);
            using PacketDecoder fromStream = codec.CreateDecoder(Mode.Stream), fromAcked = codec.CreateDecoder(Mode.Acked);
            Equal(0, Garbage((number, packet) =>
            {
                That(fromStream.Decode(stream.Encode(packet), Buffer) == packet.Length);
                That(fromAcked.Decode(number, acked.Encode(number, packet), Buffer) == packet.Length);
                acked.Acknowledge(number);
                That(fromAcked.TryDecode(packet, Buffer, out _) == Status.State);
            }));
        }

        public static void LinksAndRecordersMakeNone()
        {
            using Link server = new(Direction.Down), client = new(Direction.Up);
            using var recorder = new Recorder(Program.NewPath());
            Equal(0, Garbage((number, packet) =>
            {
                recorder.Record(0, Direction.Down, packet);
                ReadOnlySpan<byte> datagram = server.Send(packet);
                That(client.TryReceive(datagram, Buffer, out _) == Status.Ok);
                if (number >= Rounds) That(client.TryReceive(datagram, Buffer, out _) == Status.Duplicate);
                if (client.SendAck(out ReadOnlySpan<byte> ack)) server.TryReceive(ack, Buffer, out _);
            }));
        }

        public static void EndpointsMakeNone()
        {
            using Network network = new Network().Connect();
            var routes = new Dictionary<Route, IPEndPoint> { [new Route(Network.ServerAddress)] = Network.ServerAddress };
            int received = 0;
            Equal(0, Garbage((number, packet) =>
            {
                network.Client.SetTime(TimeSpan.FromMilliseconds(1000 + number));
                network.Client.Send(network.ToServer, packet);
                while (network.Client.Transmit(out Route route, out ReadOnlySpan<byte> datagram))
                {
                    That(routes.ContainsKey(route));
                    network.Server.Receive(new Route(Network.ClientAddress), datagram);
                }
                while (network.Server.Transmit(out _, out ReadOnlySpan<byte> ack))
                {
                    network.Client.Receive(new Route(Network.ServerAddress), ack);
                }
                while (network.Server.Poll(out HostEvent next)) received += next.Data.SequenceEqual(packet) ? 1 : 0;
                That(network.Client.NextTimeout() != null);
            }));
            Equal(2 * Rounds, received);
        }

        public static void HostsMakeNone()
        {
            KeyPair keys = KeyPair.Generate();
            using HostConfig config = new HostConfig().Set("admit_everyone", true);
            using Host server = Host.Listen("127.0.0.1:0", config, keys.SecretKey);
            using Host client = Host.Dial($"127.0.0.1:{server.Port}", config, keys.PublicKey, default, out Peer peer);
            while (!client.Poll(out _)) server.Poll(out _);
            Equal(0, Garbage((_, packet) =>
            {
                client.Send(peer, packet, new SendOptions(Delivery.ReliableOrdered) { Priority = 5 });
                for (HostEvent next = default; next.Kind != EventKind.Message; client.Wait(TimeSpan.Zero, out next))
                {
                    while (server.Poll(out HostEvent heard))
                    {
                        if (heard.Kind == EventKind.Message) That(server.TryBroadcast(heard.Data, heard.Delivery) == Status.Ok);
                    }
                    server.Flush();
                }
                Peer player = MemoryMarshal.GetReference(server.Peers());
                That(server.Info(player)!.Value.Loss < 1 && server.SendRate(player) > 0);
                That(server.TrySend(Peer.All - 1, packet, default, out ulong _) == Status.NotConnected);
            }));
        }

        /// <summary>The bytes that a second pass over the packets allocates, once buffers have grown.</summary>
        private static long Garbage(Action<ulong, byte[]> step)
        {
            for (uint i = 0; i < Rounds; i++) step(i, Samples.Packets[i]);
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (uint i = 0; i < Rounds; i++) step(Rounds + i, Samples.Packets[i]);
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
    }
}
