#nullable enable

using System.Runtime.CompilerServices;

namespace Pgtp.Native
{
    /// <summary>Turns the C library's errors into exceptions.</summary>
    internal static class Statuses
    {
        /// <returns>False if there was nothing to return.</returns>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static bool Check(Status status)
        {
            if (status < Status.Ok) throw Failure(status);
            return status == Status.Ok;
        }

        /// <summary>A peer may leave at any moment, so that is no exception.</summary>
        /// <returns>False if the peer is not connected.</returns>
        public static bool CheckPeer(Status status) => status != Status.NotConnected && Check(status);

        private static PgtpException Failure(Status status) => new(status, Library.LastError);
    }
}
