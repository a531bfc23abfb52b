using System;

namespace Pgtp.Bench
{
    /// <summary>The loops of loops.c, as a C# program would write them.</summary>
    internal sealed class Loops
    {
        private static readonly byte[] Buffer = new byte[1 << 16], Sent = new byte[1 << 22];

        private readonly string? codec;
        private readonly Model model;
        private readonly byte[][] packets;

        public Loops(string? codec, Model model, byte[][] packets) =>
            (this.codec, this.model, this.packets) = (codec, model, packets);

        public Timing Codec(Mode mode)
        {
            var trained = new Codec(codec!, model, Direction.Down);
            using PacketEncoder encoder = trained.CreateEncoder(mode);
            using PacketDecoder decoder = trained.CreateDecoder(mode);
            var ends = new int[packets.Length + 1];
            double start = C.CpuTime();
            Encode(encoder, mode == Mode.Acked, ends);
            double middle = C.CpuTime();
            int bytes = Decode(decoder, mode == Mode.Acked, ends);
            return new Timing { First = middle - start, Second = C.CpuTime() - middle, Bytes = bytes };
        }

        public Timing Link()
        {
            using Link server = new(Direction.Down, model), client = new(Direction.Up, model);
            return Time(packet =>
            {
                client.TryReceive(server.Send(packet), Buffer, out int length);
                if (client.SendAck(out ReadOnlySpan<byte> ack)) server.TryReceive(ack, Buffer, out _);
                return length;
            });
        }

        public Timing Recorder(string path)
        {
            using var recorder = new Recorder(path);
            return Time(packet =>
            {
                recorder.Record(0, Direction.Down, packet);
                return packet.Length;
            });
        }

        public Timing Endpoints()
        {
            KeyPair keys = KeyPair.Generate();
            using HostConfig config = Configure();
            using Endpoint server = Endpoint.Server(config, keys.SecretKey), client = Endpoint.Client(config);
            client.Connect("192.0.2.1:1", keys.PublicKey);
            for (int turn = 0; turn < 3; turn++)
            {
                Carry(client, server);
                Carry(server, client);
            }
            client.Poll(out _);
            server.Poll(out HostEvent connected);
            Peer peer = connected.Peer;
            return Time(packet =>
            {
                server.Send(peer, packet);
                Carry(server, client);
                int bytes = Read(client);
                Carry(client, server);
                return bytes;
            });
        }

        public Timing Hosts()
        {
            KeyPair keys = KeyPair.Generate();
            using HostConfig config = Configure();
            using Host server = Host.Listen("127.0.0.1:0", config, keys.SecretKey);
            using Host client = Host.Dial($"127.0.0.1:{server.Port}", config, keys.PublicKey, default, out _);
            HostEvent connected;
            do client.Poll(out _);
            while (!server.Poll(out connected));
            Peer peer = connected.Peer;
            return Time(packet =>
            {
                server.Send(peer, packet);
                server.Poll(out _);
                return Read(client);
            });
        }

        private static void Carry(Endpoint from, Endpoint to)
        {
            while (from.Transmit(out Route route, out ReadOnlySpan<byte> datagram)) to.Receive(route, datagram);
        }

        private static int Read(HostBase host)
        {
            int bytes = 0;
            while (host.Poll(out HostEvent next)) bytes += next.Data.Length;
            return bytes;
        }

        private void Encode(PacketEncoder encoder, bool acked, int[] ends)
        {
            for (uint i = 0; i < packets.Length; i++)
            {
                ReadOnlySpan<byte> wire = acked ? encoder.Encode(i, packets[i]) : encoder.Encode(packets[i]);
                if (acked) encoder.Acknowledge(i);
                wire.CopyTo(new Span<byte>(Sent, ends[i], wire.Length));
                ends[i + 1] = ends[i] + wire.Length;
            }
        }

        private int Decode(PacketDecoder decoder, bool acked, int[] ends)
        {
            int bytes = 0;
            for (uint i = 0; i < packets.Length; i++)
            {
                var wire = new ReadOnlySpan<byte>(Sent, ends[i], ends[i + 1] - ends[i]);
                bytes += acked ? decoder.Decode(i, wire, Buffer) : decoder.Decode(wire, Buffer);
            }
            return bytes;
        }

        private HostConfig Configure()
        {
            var config = new HostConfig();
            config.Set("admit_everyone", true).Set("history", true).Set("congestion_control", false);
            config.Set("decompression_rate", 1 << 30).Set("coding_rate", 1 << 30);
            return codec == null ? config : config.Compress(codec, model);
        }

        private Timing Time(Func<byte[], int> pass)
        {
            int bytes = 0;
            double start = C.CpuTime();
            foreach (byte[] packet in packets) bytes += pass(packet);
            return new Timing { First = C.CpuTime() - start, Bytes = bytes };
        }
    }
}
