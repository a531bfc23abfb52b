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
    /// A server or a client on your own socket and clock. After anything that changes it, call <see cref="Transmit"/>
    /// and <see cref="HostBase.Poll"/> until both return false.
    /// </summary>
    public sealed unsafe class Endpoint : HostBase
    {
        private Scratch outgoing;

        private Endpoint(IntPtr made) : base(made)
        {
        }

        /// <summary>Makes a server. The key is null only with the setting "plain".</summary>
        public static Endpoint Server(HostConfig? config, string? secretKey)
        {
            Loader.Load();
            using Loan settings = Loan.Shared(config);
            IntPtr made;
            Check(pgtp_endpoint_server(settings, Text.ToC(secretKey), &made));
            return new Endpoint(made);
        }

        /// <summary>Makes a client, for <see cref="HostBase.Connect"/>.</summary>
        public static Endpoint Client(HostConfig? config)
        {
            Loader.Load();
            using Loan settings = Loan.Shared(config);
            IntPtr made;
            Check(pgtp_endpoint_client(settings, &made));
            return new Endpoint(made);
        }

        /// <summary>Sets the time for the calls that follow, since a moment of your choice. It starts at zero.</summary>
        public void SetTime(TimeSpan now)
        {
            ulong microseconds = Times.Microseconds(now);
            Check(Handle.Exit(pgtp_endpoint_set_time(Handle.Enter(), microseconds)));
        }

        /// <summary>Sets the date at the current time. Only hand-offs need it, and without it they ask the system.</summary>
        public void SetDate(DateTimeOffset now)
        {
            using Loan host = Lock();
            Check(pgtp_endpoint_set_date(host, Times.Microseconds(now - DateTimeOffset.UnixEpoch)));
        }

        /// <summary>
        /// Tells a server which address its socket is bound to. After a restart with the same key and address, it can
        /// prove to its old clients that their connections are gone.
        /// </summary>
        public void SetAddress(string address)
        {
            using Loan host = Lock();
            Check(pgtp_endpoint_set_address(host, Text.ToC(address)));
        }

        /// <summary>
        /// For a game that goes on receiving and transmitting but takes no events: asks all peers to wait, and refuses
        /// unreliable messages, so that none is stale when the game is back.
        /// </summary>
        public void SetLoading(bool loading)
        {
            using Loan host = Lock();
            Check(pgtp_endpoint_set_loading(host, loading ? 1u : 0));
        }

        /// <summary>Starts to close every connection. Go on until each has had its Closed event.</summary>
        public void BeginShutdown(uint code = 0, string text = "")
        {
            using Loan host = Lock();
            Check(pgtp_endpoint_shut_down(host, code, Text.ToC(text)));
        }

        /// <summary>Hands over a datagram that has arrived. One that is not valid is counted and dropped.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void Receive(in Route route, ReadOnlySpan<byte> datagram)
        {
            fixed (PgtpRoute* ends = &route.Native)
            fixed (byte* bytes = &Start(datagram))
            {
                Check(Handle.Exit(pgtp_endpoint_receive(Handle.Enter(), ends, bytes, (nuint)datagram.Length)));
            }
        }

        /// <summary>Runs the timers, and gives a datagram to send, which the next one overwrites.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool Transmit(out Route route, out ReadOnlySpan<byte> datagram)
        {
            PgtpBytes lent;
            fixed (Route* ends = &route)
            {
                Status status = pgtp_endpoint_transmit(Handle.Enter(), (PgtpRoute*)ends, &lent);
                datagram = outgoing.KeepAndExit(Handle, status, &lent);
                return status == Status.Ok;
            }
        }

        /// <summary>The time by which to transmit again, which may have passed, or null if nothing is going on.</summary>
        public TimeSpan? NextTimeout()
        {
            ulong time;
            Status status = Handle.Exit(pgtp_endpoint_next_timeout(Handle.Enter(), &time));
            return Check(status) ? Times.FromMicroseconds(time) : null;
        }
    }
}
