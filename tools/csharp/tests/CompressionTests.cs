using System;
using System.IO;
using System.Linq;
using System.Threading.Tasks;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    internal static class CompressionTests
    {
        public static void PacketsOfEveryLengthComeBack()
        {
            var codec = new Codec("mix-fast");
            using PacketEncoder encoder = codec.CreateEncoder(Mode.Stream);
            using PacketDecoder decoder = codec.CreateDecoder(Mode.Stream);
            foreach (int length in new[] { 0, 1, 255, 257, 70_000, 3, Codec.MaxPacket, 0 })
            {
                byte[] packet = Samples.Noise(length), buffer = new byte[length];
                Equal(length, decoder.Decode(encoder.Encode(packet), buffer));
                SameBytes(packet, buffer);
            }
            Refused(Status.TooLong, "1048577", () => encoder.Encode(new byte[Codec.MaxPacket + 1]));
        }

        public static void ErrorsNameTheCause()
        {
            Refused(Status.Argument, "mux", () => new Codec("mux").CreateEncoder(Mode.Stream));
            Refused(Status.Argument, "no mode 9", () => new Codec("mix").CreateEncoder((Mode)9));
            Refused(Status.Io, "nö such.model", () => Model.Open("nö such.model"));
            Refused(Status.Model, "model", () => Model.FromBytes(Utf8("not one")));
            Refused(Status.Null, "`path`", () => Model.Open(null!));
            Throws<ArgumentException>("NUL", () => Model.Open(Samples.PathOf("v1.model") + "\0.bak"));

            using PacketEncoder encoder = new Codec("mix").CreateEncoder(Mode.Datagram);
            using PacketDecoder decoder = new Codec("mix").CreateDecoder(Mode.Datagram);
            Refused(Status.State, "acked", () => encoder.Acknowledge(0));
            byte[] wire = encoder.Encode(new byte[100]).ToArray();
            Refused(Status.OverCap, "99", () => decoder.Decode(wire, new byte[99]));
            Equal((Status.OverCap, 0), (decoder.TryDecode(wire, new byte[98], out int length), length));
            Has("98", Library.LastError);

            using Model model = Samples.OpenModel();
            using PacketDecoder other = new Codec("mix", model, Direction.Down).CreateDecoder(Mode.Datagram);
            Equal(Status.Mismatch, other.TryDecode(wire, new byte[100], out _));
        }

        public static void AModelIsSavedAsItWasRead()
        {
            using Model model = Samples.OpenModel("v2.model");
            string path = Program.NewPath() + "ゲーム";
            model.Save(path);
            SameBytes(File.ReadAllBytes(Samples.PathOf("v2.model")), File.ReadAllBytes(path));
            SameBytes(File.ReadAllBytes(path), model.ToBytes());
            Refused(Status.Io, path, () => model.Save(path));
        }

        public static void LinksAgreeAndSurviveLoss()
        {
            using Model first = Samples.OpenModel(), second = Samples.OpenModel("v2.model");
            using Link server = new(Direction.Down, second, first), client = new(Direction.Up, first);
            Equal((Agreement.Pending, null), (server.Agreement, server.ModelIndex));
            var (loss, buffer) = (new Random(1), new byte[1500]);
            int raw = 0, sent = 0;
            foreach (byte[] packet in Samples.Packets.Take(300))
            {
                ReadOnlySpan<byte> datagram = server.Send(packet);
                (raw, sent) = (raw + packet.Length, sent + datagram.Length);
                if (loss.Next(10) == 0) continue;
                Equal(Status.Ok, client.TryReceive(datagram, buffer, out int length));
                SameBytes(packet, buffer.AsSpan(0, length));
                if (raw > 500) Equal(Status.Duplicate, client.TryReceive(datagram, buffer, out _));
                if (client.SendAck(out ReadOnlySpan<byte> ack)) Equal(Status.Empty, server.TryReceive(ack, buffer, out _));
            }
            Equal((Agreement.Model, 1, 0), (server.Agreement, server.ModelIndex, client.ModelIndex));
            That(sent < raw * 2 / 3, $"{sent} bytes of {raw}");
        }

        public static void LinkOptionsReachTheLibrary()
        {
            using Model model = Samples.OpenModel();
            foreach (var (options, agreed) in new[] { (LinkOptions.None, Agreement.Untrained), (LinkOptions.ModelsOnly, Agreement.None) })
            {
                using Link server = new(Direction.Down, options, model), client = new(Direction.Up);
                for (int turn = 0; turn < 3; turn++)
                {
                    Equal(Status.Ok, server.TryReceive(client.Send(default), default, out _));
                    Equal(Status.Ok, client.TryReceive(server.Send(default), default, out _));
                }
                Equal(agreed, server.Agreement);
            }
            Refused(Status.Null, "models", () => new Link(Direction.Up, model, null!).Dispose());
        }

        public static void WhatThreadsRecordTrainsAModel()
        {
            string path = Program.NewPath();
            using var recorder = new Recorder(path);
            recorder.SetPort(7777);
            Parallel.For(0, 4, player =>
            {
                foreach (byte[] packet in Samples.Packets.Skip(100 * player).Take(100))
                {
                    recorder.Record((ulong)player, Direction.Down, packet);
                }
            });
            recorder.Record(0, Direction.Up, Delivery.ReliableOrdered, 1, Utf8("chat"));
            recorder.Record(0, Direction.Up, TimeSpan.FromHours(1), new byte[Codec.MaxPacket + 1]);
            Equal(401ul, recorder.Counts().Messages);
            Recorded counts = recorder.Finish();
            Equal((401ul, 0ul, 1ul), (counts.Messages, counts.Dropped, counts.TooLong));
            Refused(Status.State, "finished", () => recorder.Record(0, Direction.Up, default));

            using var trainer = new Trainer("jeu vidéo");
            trainer.Only(Mode.Datagram);
            trainer.AddCapture(path, 7777);
            using Model model = trainer.Train(out string warnings);
            Equal("jeu vidéo", model.Label);
            Has("up", warnings);
            That(DatagramBytes(new Codec("mix", model, Direction.Down)) < DatagramBytes(new Codec("mix")));
        }

        public static void OnePlayersPacketsTrainOnlyWithoutSecrets()
        {
            using var trainer = new Trainer("");
            trainer.Only(Mode.Datagram);
            trainer.NoSecrets();
            for (int i = 0; i < 300; i++) trainer.Add(0, Direction.Up, TimeSpan.FromSeconds(i), Samples.Packets[i]);
            using Model model = trainer.Train(out _);
            That(DatagramBytes(new Codec("mix", model, Direction.Up)) < DatagramBytes(new Codec("mix")));
        }

        public static void ARecorderKeepsToItsCap()
        {
            string path = Program.NewPath();
            using var recorder = new Recorder(path, new RecorderConfig { MaxFileBytes = 4096 });
            for (int i = 0; i < 20; i++) recorder.Record(0, Direction.Down, Samples.Noise(1000));
            That(recorder.Finish().OverCap > 10 && new FileInfo(path).Length <= 4096);
        }

        // Of packets that no test trains on.
        private static int DatagramBytes(Codec codec)
        {
            using PacketEncoder encoder = codec.CreateEncoder(Mode.Datagram);
            return Samples.Packets.Skip(400).Take(100).Sum(packet => encoder.Encode(packet).Length);
        }
    }
}
