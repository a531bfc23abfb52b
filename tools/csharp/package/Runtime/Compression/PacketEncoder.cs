#nullable enable

using System;
using System.Runtime.CompilerServices;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>Compresses one direction of one connection. In datagram mode it can serve them all.</summary>
    public sealed unsafe class PacketEncoder : NativeObject
    {
        private Scratch wire;

        internal PacketEncoder(IntPtr made) : base(it => pgtp_encoder_free(it)) => Handle.Own(made);

        /// <summary>Compresses a packet in stream or datagram mode.</summary>
        /// <returns>Bytes that the next packet overwrites. They may be empty, and must be delivered even then.</returns>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ReadOnlySpan<byte> Encode(ReadOnlySpan<byte> packet)
        {
            PgtpBytes lent;
            fixed (byte* data = &Start(packet))
            {
                return wire.KeepAndExit(Handle, pgtp_encode(Handle.Enter(), data, (nuint)packet.Length, &lent), &lent);
            }
        }

        /// <summary>Compresses a packet in acked mode. Numbers must increase; consecutive ones cost the least.</summary>
        /// <returns>Bytes that the next packet overwrites.</returns>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ReadOnlySpan<byte> Encode(ulong number, ReadOnlySpan<byte> packet)
        {
            PgtpBytes lent;
            fixed (byte* data = &Start(packet))
            {
                Status status = pgtp_encode_acked(Handle.Enter(), number, data, (nuint)packet.Length, &lent);
                return wire.KeepAndExit(Handle, status, &lent);
            }
        }

        /// <summary>Says that the peer has decoded this packet. Acks may be lost, late or repeated.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void Acknowledge(ulong number) => Check(Handle.Exit(pgtp_acknowledge(Handle.Enter(), number)));
    }
}
