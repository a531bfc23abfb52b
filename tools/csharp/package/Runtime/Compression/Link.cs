#nullable enable

using System;
using System.Runtime.CompilerServices;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>What a <see cref="Link"/> does otherwise than usual.</summary>
    [Flags]
    public enum LinkOptions
    {
        /// <summary>The defaults.</summary>
        None = 0,

        /// <summary>Do not fall back to untrained mix: with no model in common, compress nothing.</summary>
        ModelsOnly = (int)PGTP_LINK_MODELS_ONLY,

        /// <summary>Spend about ten bytes a packet, so that no datagram is too old to be told apart.</summary>
        FullHeaders = (int)PGTP_LINK_FULL_HEADERS,
    }

    /// <summary>
    /// Acked compression for one peer, both ways, over an unreliable channel that you already have. It numbers
    /// packets, carries acks and agrees on a model.
    /// </summary>
    public sealed unsafe class Link : NativeObject
    {
        private Scratch outgoing;

        /// <summary>
        /// The server <paramref name="sends"/> down and the client up. They use the first of the client's models that
        /// the server has too. List up to 15, or none.
        /// </summary>
        public Link(Direction sends, params Model[] models) : this(sends, LinkOptions.None, models)
        {
        }

        /// <inheritdoc cref="Link(Direction, Model[])"/>
        public Link(Direction sends, LinkOptions options, params Model[] models) : base(it => pgtp_link_free(it))
        {
            var loans = new Loan[(models ?? throw new ArgumentNullException(nameof(models))).Length];
            try
            {
                for (int i = 0; i < loans.Length; i++) loans[i] = Loan.Shared(models[i]);
                IntPtr made;
                fixed (IntPtr* list = Array.ConvertAll(loans, loan => (IntPtr)loan))
                {
                    Check(pgtp_link_new(sends, list, (nuint)loans.Length, (uint)options, &made));
                }
                Handle.Own(made);
            }
            finally
            {
                Array.ForEach(loans, loan => loan.Dispose());
            }
        }

        /// <summary>What the two ends use.</summary>
        public Agreement Agreement => Agreed(out _);

        /// <summary>The place of the agreed model in this end's list, if they use one.</summary>
        public int? ModelIndex => Agreed(out int index) == Agreement.Model ? index : null;

        /// <summary>Gives the datagram to send for a packet. The next send or ack overwrites it.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ReadOnlySpan<byte> Send(ReadOnlySpan<byte> packet)
        {
            PgtpBytes lent;
            fixed (byte* data = &Start(packet))
            {
                Status status = pgtp_link_send(Handle.Enter(), data, (nuint)packet.Length, &lent);
                return outgoing.KeepAndExit(Handle, status, &lent);
            }
        }

        /// <summary>For a tick with nothing to send: gives a datagram if the peer is owed an ack.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool SendAck(out ReadOnlySpan<byte> datagram)
        {
            PgtpBytes lent;
            Status status = pgtp_link_send_ack(Handle.Enter(), &lent);
            datagram = outgoing.KeepAndExit(Handle, status, &lent);
            return status == Status.Ok;
        }

        /// <summary>Decodes a datagram into the buffer.</summary>
        /// <returns>
        /// <see cref="Status.Ok"/> for a packet, or <see cref="Status.Empty"/> for an ack alone. After an error, such
        /// as <see cref="Status.Duplicate"/>, the datagram counts as lost and the link carries on.
        /// </returns>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Status TryReceive(ReadOnlySpan<byte> datagram, Span<byte> buffer, out int length)
        {
            nuint decoded;
            fixed (byte* input = &Start(datagram), output = buffer)
            {
                Status status = pgtp_link_receive(
                    Handle.Enter(), input, (nuint)datagram.Length, output, (nuint)buffer.Length, &decoded);
                length = (int)decoded;
                return Handle.Exit(status);
            }
        }

        private Agreement Agreed(out int index)
        {
            using Loan link = Lock();
            Agreement agreement;
            nuint model;
            Check(pgtp_link_agreement(link, &agreement, &model));
            index = (int)model;
            return agreement;
        }
    }
}
