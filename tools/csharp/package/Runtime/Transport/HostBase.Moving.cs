#nullable enable

using System;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    // Clients that change their address or their server.
    public abstract unsafe partial class HostBase
    {
        /// <summary>The most bytes of game state that travel with a client.</summary>
        public const int MaxState = (int)PGTP_MAX_STATE;

        /// <summary>Tells a client that this machine's address may have changed, so that it shows the server at once.</summary>
        public void AddressChanged()
        {
            using Loan host = Lock();
            Check(pgtp_host_address_changed(host));
        }

        /// <summary>Sets where a server's new clients go if it fails: at most 4 servers, with addresses in numbers.</summary>
        public void SetBackups(params (string Address, string PublicKey)[] backups)
        {
            if (backups == null) throw new ArgumentNullException(nameof(backups));
            using var addresses = new PinnedTexts(Array.ConvertAll(backups, backup => backup.Address));
            using var keys = new PinnedTexts(Array.ConvertAll(backups, backup => backup.PublicKey));
            var servers = new PgtpServer[backups.Length];
            for (int i = 0; i < servers.Length; i++) servers[i] = new() { Address = addresses[i], PublicKey = keys[i] };
            using Loan host = Lock();
            fixed (PgtpServer* list = servers) Check(pgtp_host_set_backups(host, list, (nuint)servers.Length));
        }

        /// <summary>
        /// Gives what other servers need to hand clients to this one, which those reach at the address. Keep it
        /// secret: its holder can make up clients and their state.
        /// </summary>
        public string Target(string address)
        {
            using Loan host = Lock();
            PgtpTarget target;
            Check(pgtp_host_target(host, Text.ToC(address), &target));
            return Text.FromC(target.Text);
        }

        /// <summary>Starts a hand-off. The client finishes what it has sent, and then comes <see cref="EventKind.Drained"/>.</summary>
        public bool Drain(Peer peer)
        {
            using Loan host = Lock();
            return CheckPeer(pgtp_host_drain(host, peer));
        }

        /// <summary>
        /// Sends a drained client to the server with this <see cref="Target"/>. The game there is given the state,
        /// which the client can neither read nor change.
        /// </summary>
        public bool HandOff(Peer peer, string target, ReadOnlySpan<byte> state)
        {
            using Loan host = Lock();
            fixed (byte* bytes = &Start(state))
            {
                return CheckPeer(pgtp_host_hand_off(host, peer, Text.ToC(target), bytes, (nuint)state.Length));
            }
        }
    }
}
