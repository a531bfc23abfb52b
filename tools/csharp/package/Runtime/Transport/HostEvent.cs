#nullable enable

using System;
using System.Runtime.CompilerServices;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>What a host tells the game. You may keep it, but its data lasts only until the next poll.</summary>
    public struct HostEvent
    {
        // Mono clears and copies a struct through calls once it has over 64 bytes.
        private HostBase? host;
        private long poll;
        private ulong idOrSleep;
        private int length;

        /// <summary>What has happened. Ignore the kinds that you do not know.</summary>
        public EventKind Kind { get; private set; }

        /// <summary>The connection, or <see cref="Peer.All"/> for the radio's events.</summary>
        public Peer Peer { get; private set; }

        /// <summary>A message, a login token, a handed-off state, or an address as UTF-8 text.</summary>
        /// <exception cref="InvalidOperationException">The host has polled or waited since.</exception>
        public readonly ReadOnlySpan<byte> Data
        {
            [MethodImpl(MethodImplOptions.AggressiveInlining)]
            get => host == null ? default : host.DataOf(poll, length);
        }

        /// <summary>How a message was sent.</summary>
        public Delivery Delivery { get; private set; }

        /// <summary>The channel of an ordered message.</summary>
        public byte Channel { get; private set; }

        /// <summary>The message that a receipt is for.</summary>
        public readonly ulong Id => Kind == EventKind.Receipt ? idOrSleep : 0;

        /// <summary>For a receipt. If false, the message was dropped or lost, or every acknowledgement of it was.</summary>
        public bool Arrived { get; private set; }

        /// <summary>For <see cref="EventKind.RadioSleep"/>: how soon the radio must start to wake.</summary>
        public readonly TimeSpan Sleep => Times.FromMicroseconds(Kind == EventKind.RadioSleep ? idOrSleep : 0);

        /// <summary>Why the connection ended. It is null in all but <see cref="EventKind.Closed"/>.</summary>
        public Closed? Closed { get; private set; }

        /// <summary>Fills a cleared event in place, since Mono copies a struct that has references slowly.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal unsafe void Fill(HostBase source, long sourcePoll, PgtpEvent* native)
        {
            host = source;
            poll = sourcePoll;
            idOrSleep = native->Id | native->SleepUs;
            length = (int)native->Data.Length;
            Kind = native->Kind;
            Peer = native->Peer;
            Delivery = native->Delivery;
            Channel = native->Channel;
            Arrived = native->Arrived != 0;
            if (native->Closed != null) Closed = new Closed(native->Closed);
        }
    }
}
