#nullable enable

using System;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>What was agreed with a peer, and how the path is. Only its strings make garbage.</summary>
    public readonly unsafe struct PeerInfo
    {
        private readonly PgtpPeerInfo native;

        internal PeerInfo(in PgtpPeerInfo native) => this.native = native;

        /// <summary>The smoothed round-trip time.</summary>
        public TimeSpan RoundTripTime => Times.FromMicroseconds(native.RttUs);

        /// <summary>The recent share of sent datagrams that were lost.</summary>
        public double Loss => native.Loss;

        /// <summary>The longest message that the peer takes.</summary>
        public long MaxMessage => (long)native.MaxMessage;

        /// <summary>The longest message that is never cut into fragments.</summary>
        public int MaxWhole => (int)native.MaxWhole;

        /// <summary>How many ordered channels the peer takes.</summary>
        public int Channels => native.Channels;

        /// <summary>In some direction this end was set to use a codec that the peer does not have.</summary>
        public bool FellBack => native.FellBack != 0;

        /// <summary>The peer's address and port.</summary>
        public string Address
        {
            get { fixed (byte* text = native.Address) return Text.FromC(text); }
        }

        /// <summary>The server's public key, or empty on a plain connection.</summary>
        public string ServerKey
        {
            get { fixed (byte* text = native.ServerKey) return Text.FromC(text); }
        }

        /// <summary>The codec from server to client, with "@" and its model's hash, or empty.</summary>
        public string Down
        {
            get { fixed (byte* text = native.Down) return Text.FromC(text); }
        }

        /// <summary>The same from client to server.</summary>
        public string Up
        {
            get { fixed (byte* text = native.Up) return Text.FromC(text); }
        }
    }
}
