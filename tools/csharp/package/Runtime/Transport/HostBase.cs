#nullable enable

using System;
using System.Runtime.CompilerServices;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>
    /// A server or a client, with any number of connections: a <see cref="Host"/> or an <see cref="Endpoint"/>. A peer
    /// may leave at any moment, so most calls about one return false or null when it is gone.
    /// </summary>
    public abstract unsafe partial class HostBase : NativeObject
    {
        /// <summary>In place of the id of a message that was not queued.</summary>
        public const ulong NotSent = PGTP_NOT_SENT;

        // A field, since Mono would clear a local at each call.
        private protected PgtpEvent Latest;

        private Scratch data;
        private long polls;

        private protected HostBase(IntPtr made) : base(it => pgtp_host_free(it)) => Handle.Own(made);

        /// <summary>Gives the next event without blocking. A game loop calls it until it returns false.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool Poll(out HostEvent next)
        {
            fixed (PgtpEvent* native = &Latest)
            {
                Status status = pgtp_host_poll_sized(Handle.Enter(), native, (nuint)sizeof(PgtpEvent));
                return Check(Handle.Exit(Deliver(status, native, out next)));
            }
        }

        /// <summary>
        /// Queues a message, and returns its id. It throws unless the message is queued, so a server, whose peers may
        /// leave or fall behind, should use <see cref="TrySend"/>.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ulong Send(Peer peer, ReadOnlySpan<byte> message, SendOptions options = default)
        {
            Check(TrySend(peer, message, options, out ulong id));
            return id;
        }

        /// <summary>Queues a message, or returns why not, such as <see cref="Status.QueueFull"/>.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Status TrySend(Peer peer, ReadOnlySpan<byte> message, SendOptions options, out ulong id)
        {
            ulong queued;
            fixed (byte* bytes = &Start(message))
            {
                Status status = pgtp_host_send_sized(
                    Handle.Enter(), peer, bytes, (nuint)message.Length, &options.Native, &queued,
                    (nuint)sizeof(PgtpSendOptions));
                id = status == Status.Ok ? queued : NotSent;
                return Handle.Exit(status);
            }
        }

        /// <summary>Queues a message for every open connection.</summary>
        /// <returns>The first refusal, if there is one. The other peers still get the message.</returns>
        public Status TryBroadcast(ReadOnlySpan<byte> message, SendOptions options = default)
        {
            Peer all = Peer.All;
            return TryBroadcast(new ReadOnlySpan<Peer>(&all, 1), message, options);
        }

        /// <summary>
        /// Queues a message for each of the peers. Unless <paramref name="ids"/> is empty, it gets each one's id, or
        /// <see cref="NotSent"/>.
        /// </summary>
        /// <returns>The first refusal, if there is one. The other peers still get the message.</returns>
        public Status TryBroadcast(
            ReadOnlySpan<Peer> peers, ReadOnlySpan<byte> message, SendOptions options = default, Span<ulong> ids = default)
        {
            if (!ids.IsEmpty && ids.Length < peers.Length)
            {
                throw new ArgumentException($"There are {peers.Length} peers, and room for {ids.Length} ids.", nameof(ids));
            }
            fixed (Peer* list = &Start(peers))
            fixed (byte* bytes = &Start(message))
            fixed (ulong* queued = ids)
            {
                return Handle.Exit(pgtp_host_broadcast_sized(
                    Handle.Enter(), list, (nuint)peers.Length, bytes, (nuint)message.Length, &options.Native, queued,
                    (nuint)sizeof(PgtpSendOptions)));
            }
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal ReadOnlySpan<byte> DataOf(long poll, int length) => poll == polls ? data.Kept(length) : throw Stale();

        /// <summary>Copies the event that a call may have given, and passes its status on.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private protected Status Deliver(Status status, PgtpEvent* native, out HostEvent next)
        {
            polls++;
            next = default;
            if (status == Status.Ok)
            {
                next.Fill(this, polls, native);
                data.Keep(native->Data.Data, (int)native->Data.Length);
            }
            return status;
        }

        private static InvalidOperationException Stale() =>
            new("An event's data lasts until the host's next poll or wait. To keep it, call Data.ToArray() before that.");
    }
}
