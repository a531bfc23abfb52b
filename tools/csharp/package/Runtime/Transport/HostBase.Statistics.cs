#nullable enable

using System;
using System.Collections.Generic;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    // What a host knows of its connections.
    public abstract unsafe partial class HostBase
    {
        private Peer[] listed = Array.Empty<Peer>();

        /// <summary>Lists the peers that have not had their last event, oldest first. The next call overwrites it.</summary>
        public ReadOnlySpan<Peer> Peers()
        {
            using Loan host = Lock();
            while (true)
            {
                nuint count;
                fixed (Peer* list = listed) Check(pgtp_host_peers(host, list, (nuint)listed.Length, &count));
                if ((int)count <= listed.Length) return listed.AsSpan(0, (int)count);
                listed = new Peer[2 * count];
            }
        }

        /// <summary>What was agreed with a peer, and how the path is.</summary>
        public PeerInfo? Info(Peer peer)
        {
            using Loan host = Lock();
            PgtpPeerInfo info;
            Status status = pgtp_host_peer_info_sized(host, peer, &info, (nuint)sizeof(PgtpPeerInfo));
            return CheckPeer(status) ? new PeerInfo(info) : null;
        }

        /// <summary>Whether both ends asked for history on this delivery and channel.</summary>
        public bool HasHistory(Peer peer, Delivery delivery, byte channel = 0)
        {
            using Loan host = Lock();
            uint agreed;
            return CheckPeer(pgtp_host_history(host, peer, delivery, channel, &agreed)) && agreed != 0;
        }

        /// <summary>The bytes a second that may be sent to a peer, after compression and with all headers.</summary>
        public ulong? SendRate(Peer peer)
        {
            using Loan host = Lock();
            ulong rate;
            return CheckPeer(pgtp_host_send_rate(host, peer, &rate)) ? rate : null;
        }

        /// <summary>The bytes that wait to be sent to a peer or acknowledged, with 64 more for each message.</summary>
        public long? Unsent(Peer peer)
        {
            using Loan host = Lock();
            nuint bytes;
            return CheckPeer(pgtp_host_unsent(host, peer, &bytes)) ? (long)bytes : null;
        }

        /// <summary>
        /// Every counter of a peer, or of the whole host, under names such as "sent.wire_bytes". A peer that is gone
        /// has none. Call it every few seconds, not every frame.
        /// </summary>
        public IReadOnlyDictionary<string, ulong> Counters(Peer peer = Peer.All)
        {
            var counters = new Dictionary<string, ulong>();
            using var callback = new Callback(counters);
            using Loan host = Lock();
            CheckPeer(pgtp_host_counters(host, peer, AddCounter, callback.Context));
            callback.Rethrow();
            return counters;
        }

        [MonoPInvokeCallback(typeof(PgtpCounterVisitor))]
        private static void AddCounter(void* context, byte* name, ulong value) =>
            Callback.Run<Dictionary<string, ulong>>(context, counters => counters[Text.FromC(name)] = value);
    }
}
