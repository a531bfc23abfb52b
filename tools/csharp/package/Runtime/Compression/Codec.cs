#nullable enable

using System;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>A way to compress one direction's packets. Make a connection's encoder and decoder from it.</summary>
    public sealed unsafe class Codec
    {
        /// <summary>The longest packet that a codec takes.</summary>
        public const int MaxPacket = (int)PGTP_MAX_PACKET;

        private readonly byte[]? name;
        private readonly Model? model;
        private readonly Direction direction;

        /// <summary>An untrained codec, with a name such as "mix", "mix-fast" or "deflate:6".</summary>
        public Codec(string name) : this(name, null, Direction.Down)
        {
        }

        /// <summary>A mix codec with a model, for the packets that travel in one direction.</summary>
        public Codec(string name, Model? model, Direction direction)
        {
            Loader.Load();
            this.name = Text.ToC(name);
            this.model = model;
            this.direction = direction;
        }

        /// <summary>Sixteen bytes that stand for all that the two ends must share.</summary>
        public byte[] Fingerprint()
        {
            using Loan trained = Loan.Shared(model);
            PgtpFingerprint fingerprint;
            Check(pgtp_fingerprint(name, trained, direction, &fingerprint));
            return new ReadOnlySpan<byte>(&fingerprint, sizeof(PgtpFingerprint)).ToArray();
        }

        /// <summary>
        /// Makes an encoder. It tags its packets, so that a decoder with other settings refuses them. A
        /// <paramref name="bare"/> one saves those bytes, and is for ends that have compared fingerprints.
        /// </summary>
        public PacketEncoder CreateEncoder(Mode mode, bool bare = false)
        {
            using Loan trained = Loan.Shared(model);
            IntPtr made;
            Check(bare
                ? pgtp_encoder_new_bare(name, mode, trained, direction, &made)
                : pgtp_encoder_new(name, mode, trained, direction, &made));
            return new PacketEncoder(made);
        }

        /// <summary>Makes a decoder, from the same arguments as its encoder.</summary>
        public PacketDecoder CreateDecoder(Mode mode, bool bare = false)
        {
            using Loan trained = Loan.Shared(model);
            IntPtr made;
            Check(bare
                ? pgtp_decoder_new_bare(name, mode, trained, direction, &made)
                : pgtp_decoder_new(name, mode, trained, direction, &made));
            return new PacketDecoder(made);
        }
    }
}
