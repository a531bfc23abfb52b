#nullable enable

using System;
using System.Threading;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>
    /// A server or a client on a UDP socket. It has no thread: it sends, resends and answers only while you poll, wait
    /// or flush. Disposing it drops every connection without a word, where <see cref="Shutdown"/> says goodbye.
    /// </summary>
    public sealed unsafe class Host : HostBase
    {
        // A thread in native code cannot be stopped, and would hang an editor that reloads its scripts.
        private const uint LongestNativeWaitMs = 100;

        private Host(IntPtr made) : base(made)
        {
        }

        /// <summary>The port that the socket is bound to.</summary>
        public int Port
        {
            get
            {
                using Loan host = Lock();
                ushort port;
                Check(pgtp_host_port(host, &port));
                return port;
            }
        }

        /// <summary>
        /// Makes a server. The address "[::]:7777" takes IPv6 and IPv4 as far as the machine has them, and port 0 any
        /// free one. The key is null only with the setting "plain".
        /// </summary>
        public static Host Listen(string address, HostConfig? config, string? secretKey)
        {
            Loader.Load();
            using Loan settings = Loan.Shared(config);
            IntPtr made;
            Check(pgtp_host_listen(Text.ToC(address), settings, Text.ToC(secretKey), &made));
            return new Host(made);
        }

        /// <summary>
        /// Makes a client that has started to connect to "name:port". Its first event is Connected or Closed. It blocks
        /// only to look up the name. The key is null only with the setting "any_key" or "plain". The server sees the
        /// login <paramref name="token"/> in its request.
        /// </summary>
        public static Host Dial(
            string address, HostConfig? config, string? serverKey, ReadOnlySpan<byte> token, out Peer server)
        {
            Loader.Load();
            using Loan settings = Loan.Shared(config);
            IntPtr made;
            fixed (byte* bytes = &Start(token))
            fixed (Peer* peer = &server)
            {
                Check(pgtp_host_dial(
                    Text.ToC(address), settings, Text.ToC(serverKey), bytes, (nuint)token.Length, &made, peer));
            }
            return new Host(made);
        }

        /// <summary>
        /// As <see cref="HostBase.Poll"/>, but blocks up to the timeout, which may be
        /// <see cref="Timeout.InfiniteTimeSpan"/>. If another thread disposes the host, it throws within 100 ms.
        /// </summary>
        public bool Wait(TimeSpan timeout, out HostEvent next)
        {
            ulong left = timeout == Timeout.InfiniteTimeSpan ? ulong.MaxValue : Times.Milliseconds(timeout);
            do
            {
                ulong part = Math.Min(left, LongestNativeWaitMs);
                using Loan host = Lock();
                fixed (PgtpEvent* native = &Latest)
                {
                    Status status = pgtp_host_wait_sized(host, (int)part, native, (nuint)sizeof(PgtpEvent));
                    if (Check(Deliver(status, native, out next))) return true;
                }
                left -= part;
            }
            while (left > 0);
            return false;
        }

        /// <summary>Sends what is due. Call it at the end of a frame.</summary>
        public void Flush() => Check(Handle.Exit(pgtp_host_flush(Handle.Enter())));

        /// <summary>Goes on with a new socket at an address such as "0.0.0.0:0". A client's sealed connections follow.</summary>
        public void Rebind(string address)
        {
            using Loan host = Lock();
            Check(pgtp_host_rebind(host, Text.ToC(address)));
        }

        /// <summary>
        /// Calls <paramref name="load"/> on this thread, while another keeps the connections alive. Afterwards the game
        /// gets every reliable message, and none of the state that went stale. The action cannot use the host.
        /// </summary>
        public void WhileLoading(Action load)
        {
            using var callback = new Callback(load ?? throw new ArgumentNullException(nameof(load)));
            using Loan host = Lock();
            Check(pgtp_host_while_loading(host, Load, callback.Context));
            callback.Rethrow();
        }

        /// <summary>
        /// Closes every connection, and blocks until all have ended, with no Closed events. Messages that had arrived
        /// unread are left to poll.
        /// </summary>
        /// <returns>How many of this end's reliable messages may be lost.</returns>
        public long Shutdown(uint code = 0, string text = "")
        {
            using Loan host = Lock();
            nuint unacknowledged;
            Check(pgtp_host_shutdown(host, code, Text.ToC(text), &unacknowledged));
            return (long)unacknowledged;
        }

        [MonoPInvokeCallback(typeof(PgtpLoader))]
        private static void Load(void* context) => Callback.Run<Action>(context, load => load());
    }
}
