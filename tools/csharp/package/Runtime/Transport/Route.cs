#nullable enable

using System;
using System.Net;
using System.Net.Sockets;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>
    /// The two ends of an <see cref="Endpoint"/>'s datagram. <see cref="Remote"/> makes a new object each time, so
    /// keep those in a dictionary by route.
    /// </summary>
    public readonly unsafe struct Route : IEquatable<Route>
    {
        private const int AddressBytes = 16;

        internal readonly PgtpRoute Native;

        /// <summary>Names the peer, and which of this machine's addresses it uses, if you know.</summary>
        public Route(IPEndPoint remote, IPAddress? local = null)
        {
            if (remote == null) throw new ArgumentNullException(nameof(remote));
            if (local != null && local.AddressFamily != remote.AddressFamily)
            {
                throw new ArgumentException("The two addresses must both be IPv4, or both IPv6.", nameof(local));
            }
            var route = new PgtpRoute { Port = (ushort)remote.Port };
            if (remote.AddressFamily == AddressFamily.InterNetworkV6)
            {
                route.Ipv6 = 1;
                route.ScopeId = (uint)remote.Address.ScopeId;
            }
            remote.Address.TryWriteBytes(new Span<byte>(route.Remote, AddressBytes), out _);
            local?.TryWriteBytes(new Span<byte>(route.Local, AddressBytes), out _);
            Native = route;
        }

        /// <summary>The peer's address.</summary>
        public IPEndPoint Remote
        {
            get
            {
                PgtpRoute route = Native;
                var address = new IPAddress(Address(route.Remote));
                if (route.Ipv6 != 0) address.ScopeId = route.ScopeId;
                return new IPEndPoint(address, route.Port);
            }
        }

        /// <summary>The address to send from, since the peer takes answers from no other, or null for any.</summary>
        public IPAddress? Local
        {
            get
            {
                PgtpRoute route = Native;
                var address = new IPAddress(Address(route.Local));
                return address.Equals(IPAddress.Any) || address.Equals(IPAddress.IPv6Any) ? null : address;
            }
        }

        private static int Words => sizeof(Route) / sizeof(int);

        /// <summary>Whether both ends are the same.</summary>
        public static bool operator ==(Route left, Route right) => left.Equals(right);

        /// <summary>Whether either end differs.</summary>
        public static bool operator !=(Route left, Route right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(Route other)
        {
            Route self = this;
            return new Span<int>(&self, Words).SequenceEqual(new Span<int>(&other, Words));
        }

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Route other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode()
        {
            Route self = this;
            HashCode hash = default;
            for (int i = 0; i < Words; i++) hash.Add(((int*)&self)[i]);
            return hash.ToHashCode();
        }

        /// <summary>The peer's address and port.</summary>
        public override string ToString() => Remote.ToString();

        private ReadOnlySpan<byte> Address(byte* bytes) => new(bytes, Native.Ipv6 != 0 ? AddressBytes : 4);
    }
}
