using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;

namespace Pgtp.Tests
{
    /// <summary>Endpoints on a virtual clock, 10 ms apart.</summary>
    internal sealed class Network : IDisposable
    {
        public static readonly IPEndPoint ServerAddress = new(IPAddress.Parse("192.0.2.1"), 7777);
        public static readonly IPEndPoint ClientAddress = new(IPAddress.Parse("192.0.2.2"), 50000);

        private readonly Dictionary<IPEndPoint, Endpoint> ends = new();
        private readonly List<(Endpoint End, HostEvent Event, byte[] Data)> seen = new();
        private readonly List<(IPEndPoint From, IPEndPoint To, byte[] Datagram)> flying = new();
        private TimeSpan now;

        /// <summary>A server and a client, both with this config.</summary>
        public Network(HostConfig? config = null)
        {
            Server = Add(ServerAddress, Endpoint.Server(config, Keys.SecretKey));
            Client = Add(ClientAddress, Endpoint.Client(config));
        }

        public KeyPair Keys { get; } = KeyPair.Generate();
        public Endpoint Server { get; }
        public Endpoint Client { get; }
        public Peer ToServer { get; private set; }
        public Peer ToClient { get; private set; }

        public Endpoint Add(IPEndPoint address, Endpoint end) => ends[address] = end;

        public void Unplug(IPEndPoint address) => ends.Remove(address);

        public (HostEvent Event, byte[] Data) Request(string token = "")
        {
            ToServer = Client.Connect(ServerAddress.ToString(), Keys.PublicKey, Expect.Utf8(token));
            var request = Next(Server, EventKind.Request);
            ToClient = request.Event.Peer;
            return request;
        }

        public Network Connect()
        {
            Request();
            Expect.That(Server.Accept(ToClient));
            Next(Server, EventKind.Connected);
            Expect.Equal(ToServer, Next(Client, EventKind.Connected).Event.Peer);
            return this;
        }

        /// <summary>Runs for up to two virtual minutes, until this end has had such an event.</summary>
        public (HostEvent Event, byte[] Data) Next(Endpoint end, EventKind kind)
        {
            for (int step = 0; step < 12_000; step++)
            {
                int index = seen.FindIndex(it => it.End == end && it.Event.Kind == kind);
                if (index >= 0)
                {
                    var (_, found, data) = seen[index];
                    seen.RemoveAt(index);
                    return (found, data);
                }
                Step();
            }
            throw new TimeoutException($"no {kind}, only {string.Join(", ", seen.Select(it => it.Event.Kind))}");
        }

        public void Run(int steps)
        {
            for (int step = 0; step < steps; step++) Step();
        }

        public void Dispose()
        {
            foreach (Endpoint end in ends.Values) end.Dispose();
            Server.Dispose();
            Client.Dispose();
        }

        private void Step()
        {
            now += TimeSpan.FromMilliseconds(10);
            foreach (Endpoint end in ends.Values) end.SetTime(now);
            foreach (var (from, to, datagram) in flying) ends.GetValueOrDefault(to)?.Receive(new Route(from), datagram);
            flying.Clear();
            foreach (var (address, end) in ends)
            {
                while (end.Transmit(out Route route, out ReadOnlySpan<byte> datagram))
                {
                    flying.Add((address, route.Remote, datagram.ToArray()));
                }
                while (end.Poll(out HostEvent next)) seen.Add((end, next, next.Data.ToArray()));
            }
        }
    }
}
