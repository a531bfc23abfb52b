#nullable enable

using System;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    // Opening and closing connections, and what new ones get.
    public abstract unsafe partial class HostBase
    {
        /// <summary>Starts one more connection, to an address in numbers such as "192.0.2.1:7777".</summary>
        public Peer Connect(string address, string? serverKey, ReadOnlySpan<byte> token = default)
        {
            using Loan host = Lock();
            Peer server;
            fixed (byte* bytes = &Start(token))
            {
                Check(pgtp_host_connect(
                    host, Text.ToC(address), Text.ToC(serverKey), bytes, (nuint)token.Length, &server));
            }
            return server;
        }

        /// <summary>Accepts the client of an <see cref="EventKind.Request"/>.</summary>
        /// <returns>False if it no longer waits.</returns>
        public bool Accept(Peer peer)
        {
            using Loan host = Lock();
            return CheckWaiting(pgtp_host_accept(host, peer));
        }

        /// <summary>Refuses the client of a request. It sees the code, and up to 200 bytes of the text.</summary>
        /// <returns>False if it no longer waits.</returns>
        public bool Refuse(Peer peer, uint code, string text)
        {
            using Loan host = Lock();
            return CheckWaiting(pgtp_host_refuse(host, peer, code, Text.ToC(text)));
        }

        /// <summary>Closes a peer, or <see cref="Peer.All"/>, once all that was sent is acknowledged.</summary>
        public void Close(Peer peer, uint code = 0, string text = "")
        {
            using Loan host = Lock();
            Check(pgtp_host_close(host, peer, code, Text.ToC(text)));
        }

        /// <summary>The same at once, giving up on whatever is not acknowledged.</summary>
        public void Abort(Peer peer, uint code = 0, string text = "")
        {
            using Loan host = Lock();
            Check(pgtp_host_abort(host, peer, code, Text.ToC(text)));
        }

        /// <summary>Asks a peer to send nothing, or lets it send again. What is on its way still arrives.</summary>
        public bool SetPaused(Peer peer, bool paused)
        {
            using Loan host = Lock();
            return CheckPeer(pgtp_host_set_paused(host, peer, paused ? 1u : 0));
        }

        /// <summary>While this is off a server turns new clients away, and its connections go on.</summary>
        public void SetAccepting(bool accepting)
        {
            using Loan host = Lock();
            Check(pgtp_host_set_accepting(host, accepting ? 1u : 0));
        }

        /// <summary>Changes a server's keys for new connections. Clients may name any of them.</summary>
        public void SetKeys(params string[] secretKeys)
        {
            using var texts = new PinnedTexts(secretKeys ?? throw new ArgumentNullException(nameof(secretKeys)));
            var keys = new byte*[secretKeys.Length];
            for (int i = 0; i < keys.Length; i++) keys[i] = texts[i];
            using Loan host = Lock();
            fixed (byte** list = keys) Check(pgtp_host_set_keys(host, list, (nuint)keys.Length));
        }

        /// <summary>Adds a codec for new connections, as the favourite.</summary>
        public void AddCompression(string codec, Model? model = null)
        {
            using Loan host = Lock(), trained = Loan.Shared(model);
            Check(pgtp_host_add_compression(host, Text.ToC(codec), trained));
        }

        /// <summary>Stops offering a codec, or returns false if it was not offered. Connections keep theirs.</summary>
        public bool RetireCompression(string codec, Model? model = null)
        {
            using Loan host = Lock(), trained = Loan.Shared(model);
            return Check(pgtp_host_retire_compression(host, Text.ToC(codec), trained));
        }

        /// <summary>Starts recording every connection, or with null stops.</summary>
        public void Record(Recorder? recorder)
        {
            using Loan host = Lock(), tap = Loan.Shared(recorder);
            Check(pgtp_host_record(host, tap));
        }

        private static bool CheckWaiting(Status status) => status != Status.State && CheckPeer(status);
    }
}
