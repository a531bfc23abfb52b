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
    /// Decodes what an encoder with the same codec and mode wrote. A byte of hostile input can decode to all of the
    /// buffer, so keep that tight.
    /// </summary>
    public sealed unsafe class PacketDecoder : NativeObject
    {
        internal PacketDecoder(IntPtr made) : base(it => pgtp_decoder_free(it)) => Handle.Own(made);

        /// <summary>Decodes a packet in stream or datagram mode, and returns its length.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int Decode(ReadOnlySpan<byte> wire, Span<byte> buffer)
        {
            Check(TryDecode(wire, buffer, out int length));
            return length;
        }

        /// <summary>Decodes a packet in acked mode, and returns its length.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int Decode(ulong number, ReadOnlySpan<byte> wire, Span<byte> buffer)
        {
            Check(TryDecode(number, wire, buffer, out int length));
            return length;
        }

        /// <summary>Decodes a packet in stream or datagram mode, and returns a refusal in place of throwing it.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Status TryDecode(ReadOnlySpan<byte> wire, Span<byte> buffer, out int length)
        {
            nuint decoded;
            fixed (byte* input = &Start(wire), output = buffer)
            {
                Status status = pgtp_decode(
                    Handle.Enter(), input, (nuint)wire.Length, output, (nuint)buffer.Length, &decoded);
                length = (int)decoded;
                return Handle.Exit(status);
            }
        }

        /// <summary>The same in acked mode. Acknowledge the packet only on <see cref="Status.Ok"/>.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Status TryDecode(ulong number, ReadOnlySpan<byte> wire, Span<byte> buffer, out int length)
        {
            nuint decoded;
            fixed (byte* input = &Start(wire), output = buffer)
            {
                Status status = pgtp_decode_acked(
                    Handle.Enter(), number, input, (nuint)wire.Length, output, (nuint)buffer.Length, &decoded);
                length = (int)decoded;
                return Handle.Exit(status);
            }
        }
    }
}
