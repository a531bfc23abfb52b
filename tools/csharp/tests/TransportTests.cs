using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    internal static class TransportTests
    {
        private static readonly IPEndPoint Elsewhere = new(IPAddress.Parse("192.0.2.3"), 7777);

        public static void MessagesKeepTheirDeliveryAndBytes()
        {
            using HostConfig config = new HostConfig().Set("channels", 3);
            using Network network = new Network(config).Connect();
            foreach (var (options, length) in new (SendOptions, int)[]
            {
                (default, 0), (new(Delivery.UnreliableOrdered, 1), 20),
                (new(Delivery.ReliableOrdered, 2), 200_000), (Delivery.ReliableUnordered, 1),
            })
            {
                network.Client.Send(network.ToServer, Samples.Noise(length), options);
                var (message, data) = network.Next(network.Server, EventKind.Message);
                Equal((network.ToClient, options.Delivery, options.Channel), (message.Peer, message.Delivery, message.Channel));
                SameBytes(Samples.Noise(length), data);
            }
        }

        public static void ASecretMessageIsNeitherCompressedNorRecorded()
        {
            using var recorder = new Recorder(Program.NewPath());
            using HostConfig config = new HostConfig().Compress("mix");
            using Network network = new Network(config).Connect();
            network.Client.Record(recorder);
            (bool Shrunk, ulong Recorded) Fate(SendOptions options)
            {
                var (bytes, recorded) = (network.Client.Counters()["sent.wire_bytes"], recorder.Counts().Messages);
                network.Client.Send(network.ToServer, new byte[1000], options);
                network.Next(network.Server, EventKind.Message);
                return (network.Client.Counters()["sent.wire_bytes"] - bytes < 500, recorder.Counts().Messages - recorded);
            }
            Equal((false, 0ul), Fate(new SendOptions { Secret = true }));
            Equal((false, 1ul), Fate(new SendOptions { Uncompressed = true }));
            Equal((true, 1ul), Fate(default));
        }

        public static void OtherOptionsReachTheLibrary()
        {
            using Network network = new Network().Connect();
            ulong Send(string text, SendOptions options) => network.Client.Send(network.ToServer, Utf8(text), options);
            string Next() => Utf8(network.Next(network.Server, EventKind.Message).Data);
            Send("replaced", new() { Key = 1ul << 40 });
            Send("expired", new() { Lifetime = TimeSpan.FromTicks(1) });
            Send("newer", new() { Key = 1ul << 40 });
            ulong id = Send("urgent", new() { Priority = 7, Receipt = true });
            Equal(("urgent", "newer"), (Next(), Next()));
            HostEvent receipt = network.Next(network.Client, EventKind.Receipt).Event;
            Equal((3ul, id, true), (id, receipt.Id, receipt.Arrived));
            Send("last", default);
            Equal("last", Next());
            Throws<ArgumentOutOfRangeException>("0 to 7", () => Send("", new() { Priority = 8 }));
            Throws<ArgumentOutOfRangeException>("negative", () => Send("", new() { Lifetime = TimeSpan.FromSeconds(-1) }));
        }

        public static void ARefusalCarriesItsCodeAndText()
        {
            using var network = new Network();
            Equal("token", Utf8(network.Request("token").Data));
            Refused(Status.NotConnected, "", () => network.Client.Send(network.ToServer, Utf8("too soon")));
            That(network.Server.Refuse(network.ToClient, uint.MaxValue, "complet ✋"));
            That(!network.Server.Accept(network.ToClient));
            Closed closed = network.Next(network.Client, EventKind.Closed).Event.Closed!;
            Equal((CloseReason.Refused, uint.MaxValue, "complet ✋"), (closed.Reason, closed.Code, closed.Text));
        }

        public static void APeerThatHasLeftIsNoException()
        {
            using Network network = new Network().Connect();
            var (server, peer) = (network.Server, network.ToClient);
            network.Client.Abort(network.ToServer, 7);
            Equal(7u, network.Next(server, EventKind.Closed).Event.Closed!.Code);
            Equal((Status.NotConnected, HostBase.NotSent), (server.TrySend(peer, default, default, out ulong id), id));
            That(server.Info(peer) == null && server.SendRate(peer) == null && server.Unsent(peer) == null);
            That(!server.Accept(peer) && !server.SetPaused(peer, true) && !server.Drain(peer));
            That(server.Counters(peer).Count == 0 && server.Peers().IsEmpty);
        }

        public static void AHostDescribesItsPeers()
        {
            using Model model = Samples.OpenModel();
            using HostConfig config = new HostConfig().Compress("mix", model).WithHistory(Delivery.Unreliable).Set("max_message", 5000);
            using Network network = new Network(config).Connect();
            var (client, peer) = (network.Client, network.ToServer);
            PeerInfo info = client.Info(peer)!.Value;
            Equal(("192.0.2.1:7777", network.Keys.PublicKey, 5000L, 1, false), (info.Address, info.ServerKey, info.MaxMessage, info.Channels, info.FellBack));
            Has("mix@" + model.Hash[..8], info.Down);
            That(info.Up == info.Down && info.MaxWhole is > 1000 and < 1500 && info.Loss == 0);
            That(info.RoundTripTime.TotalMilliseconds is >= 15 and <= 30, $"{info.RoundTripTime}");
            That(client.HasHistory(peer, Delivery.Unreliable) && !client.HasHistory(peer, Delivery.ReliableOrdered));
            Equal(peer, client.Peers().ToArray().Single());
            client.Send(peer, new byte[10], Delivery.ReliableOrdered);
            That(client.Unsent(peer) >= 74 && client.SendRate(peer) > 0 && client.NextTimeout() != null);
            Refused(Status.TooLong, "5000", () => client.Send(peer, new byte[5001]));
            Equal(1ul, network.Server.Counters()["connections"]);
            That(network.Server.RetireCompression("mix", model) && !network.Server.RetireCompression("mix-fast"));
            network.Server.AddCompression("mix-fast");
            That(network.Server.RetireCompression("mix-fast"));
        }

        public static void ABroadcastReachesThoseWhoAreThere()
        {
            using Network network = new Network().Connect();
            Peer[] peers = { network.ToClient + 1, network.ToClient };
            var ids = new ulong[2];
            Equal(Status.NotConnected, network.Server.TryBroadcast(peers, Utf8("some"), default, ids));
            Equal((HostBase.NotSent, 0ul), (ids[0], ids[1]));
            Equal("some", Utf8(network.Next(network.Client, EventKind.Message).Data));
            Equal(Status.Ok, network.Server.TryBroadcast(Utf8("all"), Delivery.ReliableOrdered));
            Equal("all", Utf8(network.Next(network.Client, EventKind.Message).Data));
            Throws<ArgumentException>("room for 1", () => network.Server.TryBroadcast(peers, default, default, new ulong[1]));
        }

        public static void APausedPeerHoldsItsMessages()
        {
            using Network network = new Network().Connect();
            That(network.Server.SetPaused(network.ToClient, true));
            network.Run(steps: 5);
            network.Client.Send(network.ToServer, Utf8("held"), Delivery.ReliableOrdered);
            network.Run(steps: 50);
            That(network.Client.Unsent(network.ToServer) > 0);
            network.Server.SetPaused(network.ToClient, false);
            Equal("held", Utf8(network.Next(network.Server, EventKind.Message).Data));
        }

        public static void AServerStopsAcceptingAndThenCloses()
        {
            using Network network = new Network().Connect();
            network.Server.SetAccepting(false);
            Endpoint late = network.Add(Elsewhere, Endpoint.Client(null));
            late.Connect(Network.ServerAddress.ToString(), network.Keys.PublicKey);
            Equal(CloseReason.Unavailable, network.Next(late, EventKind.Closed).Event.Closed!.Reason);
            network.Server.Send(network.ToClient, Utf8("last"), Delivery.ReliableOrdered);
            network.Server.Close(Peer.All, 3, "over");
            Equal("last", Utf8(network.Next(network.Client, EventKind.Message).Data));
            Equal("Peer: over", network.Next(network.Client, EventKind.Closed).Event.Closed!.ToString());
        }

        public static void AClientLearnsThatItsServerHasRestarted()
        {
            using var network = new Network();
            network.Server.SetAddress(Network.ServerAddress.ToString());
            network.Connect();
            network.Add(Network.ServerAddress, Endpoint.Server(null, network.Keys.SecretKey)).SetAddress(Network.ServerAddress.ToString());
            network.Client.Send(network.ToServer, new byte[100], Delivery.ReliableOrdered);
            Equal(CloseReason.Reset, network.Next(network.Client, EventKind.Closed).Event.Closed!.Reason);
        }

        public static void AConfigsRecorderIsHeldUntilItsHostsAreGone()
        {
            using var recorder = new Recorder(Program.NewPath());
            using (HostConfig config = new HostConfig().Record(recorder))
            using (Network network = new Network(config).Connect())
            {
                network.Client.Send(network.ToServer, Utf8("seen at both ends"));
                network.Client.BeginShutdown(9);
                Equal(9u, network.Next(network.Server, EventKind.Closed).Event.Closed!.Code);
                Refused(Status.State, "still holds", () => recorder.Finish());
            }
            Equal(2ul, recorder.Finish().Messages);
        }

        public static void AClientIsHandedOff()
        {
            using Network network = new Network().Connect();
            Endpoint next = network.Add(Elsewhere, Endpoint.Server(null, KeyPair.Generate().SecretKey));
            network.Server.SetDate(DateTimeOffset.UnixEpoch.AddYears(50));
            next.SetDate(DateTimeOffset.UnixEpoch.AddYears(50));
            That(network.Server.Drain(network.ToClient));
            network.Next(network.Server, EventKind.Drained);
            That(network.Server.HandOff(network.ToClient, next.Target(Elsewhere.ToString()), Samples.Noise(HostBase.MaxState)));
            SameBytes(Samples.Noise(HostBase.MaxState), network.Next(next, EventKind.Arrived).Data);
            Equal(Elsewhere.ToString(), Utf8(network.Next(network.Client, EventKind.HandedOff).Data));
        }

        public static void AClientMovesToABackupAndLearnsWhatWasLost()
        {
            using var network = new Network();
            KeyPair keys = KeyPair.Generate();
            Endpoint backup = network.Add(Elsewhere, Endpoint.Server(null, KeyPair.Generate().SecretKey));
            backup.SetKeys(KeyPair.Generate().SecretKey, keys.SecretKey);
            network.Server.SetBackups((Elsewhere.ToString(), keys.PublicKey));
            network.Connect();
            network.Client.Send(network.ToServer, default);
            network.Next(network.Server, EventKind.Message);
            network.Unplug(Network.ServerAddress);
            ulong id = network.Client.Send(network.ToServer, Utf8("lost"), Delivery.ReliableOrdered);
            Closed closed = network.Next(network.Client, EventKind.Closed).Event.Closed!;
            Equal((CloseReason.Timeout, id), (closed.Reason, closed.Unacknowledged.Single()));
            backup.Accept(network.Next(backup, EventKind.Request).Event.Peer);
            Equal(closed.Successor, network.Next(network.Client, EventKind.Connected).Event.Peer);
        }

        public static void KeysAndSecretsAreSavedAndChecked()
        {
            var (keys, secret) = (KeyPair.Generate(), SharedSecret.Generate());
            string path = Program.NewPath();
            keys.Save(path);
            SharedSecret.Save(secret, path + ".shared");
            Equal((keys.PublicKey, secret), (KeyPair.Open(path).PublicKey, SharedSecret.Open(path + ".shared")));
            Has(keys.SecretKey, File.ReadAllText(path));
            Refused(Status.Null, "secret_key", () => Endpoint.Server(null, null));

            using HostConfig config = new HostConfig().WithSecret(secret);
            using Network network = new Network(config).Connect();
            Endpoint stranger = network.Add(Elsewhere, Endpoint.Client(null));
            stranger.Connect(Network.ServerAddress.ToString(), network.Keys.PublicKey);
            Equal(CloseReason.WrongSecret, network.Next(stranger, EventKind.Closed).Event.Closed!.Reason);
        }

        public static void AWrongSettingIsRefused()
        {
            using var config = new HostConfig();
            Refused(Status.Argument, "timeout_ms", () => config.Set("timeout", 1));
            Refused(Status.Argument, "channels cannot be 300", () => config.Set("channels", 300));
            Throws<ArgumentOutOfRangeException>("timeout_ms", () => config.Set("timeout_ms", -1));
            Refused(Status.Argument, "", () => config.SavePower(new Radio { Awake = -1 }));
        }

        public static void TheRadioSleepsWhenTheGameAllows()
        {
            using HostConfig config = new HostConfig().SavePower();
            using var network = new Network();
            Endpoint phone = network.Add(Elsewhere, Endpoint.Client(config));
            phone.Connect(Network.ServerAddress.ToString(), network.Keys.PublicKey);
            network.Server.Accept(network.Next(network.Server, EventKind.Request).Event.Peer);
            phone.ReportState(GameState.NonCritical);
            HostEvent sleep = network.Next(phone, EventKind.RadioSleep).Event;
            That(sleep.Peer == Peer.All && sleep.Sleep.TotalMilliseconds is >= 1 and < 5000, $"{sleep.Sleep}");
            phone.ReportActivity(Activity.Shooting);
            Equal(GameState.Critical, phone.Power()!.Value.Game);
            That(network.Server.Power() == null);
        }

        public static void TheLogGoesToItsHandlerUntilThatIsTakenAway()
        {
            var lines = new List<string>();
            TransportLog.Set(LogLevel.Info, (level, line) => lines.Add($"{level} {line}"));
            GC.Collect();
            GC.WaitForPendingFinalizers();
            new Network().Connect().Dispose();
            TransportLog.Set(LogLevel.Info, null);
            new Network().Connect().Dispose();
            Equal(2, lines.Count);
            Has("Info connected", lines[0]);
        }

        public static void ARouteKeepsItsAddresses()
        {
            foreach (var (remote, local) in new[] { ("192.0.2.1", "192.0.2.9"), ("fe80::1%3", "fe80::2") })
            {
                var (end, own) = (new IPEndPoint(IPAddress.Parse(remote), 65535), IPAddress.Parse(local));
                var route = new Route(end, own);
                Equal((end, own, null), (route.Remote, route.Local, new Route(end).Local));
                That(route == new Route(end, own) && route != new Route(end));
                Equal(route.GetHashCode(), new Route(end, own).GetHashCode());
            }
            Throws<ArgumentException>("both", () => _ = new Route(Elsewhere, IPAddress.IPv6Loopback));
        }
    }
}
