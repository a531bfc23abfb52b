#nullable enable

using System.Diagnostics.CodeAnalysis;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>Names a connection on its host, with a number that is never reused.</summary>
    [SuppressMessage("Design", "CA1008", Justification = "Zero is a number like any other.")]
    [SuppressMessage("Design", "CA1028", Justification = "The C library's numbers have 64 bits.")]
    public enum Peer : ulong
    {
        /// <summary>Stands for the whole host, in the calls and events that say so.</summary>
        All = Imports.PGTP_ALL_PEERS,
    }
}
