#nullable enable

using System;
using System.Collections.Generic;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>How a connection ended.</summary>
    public sealed class Closed
    {
        internal unsafe Closed(PgtpClosed* native)
        {
            Reason = native->Reason;
            Code = native->Code;
            Text = Native.Text.FromC(native->Text);
            Unacknowledged = new ReadOnlySpan<ulong>(native->Unacknowledged, (int)native->UnacknowledgedCount).ToArray();
            Successor = native->HasSuccessor != 0 ? native->Successor : null;
        }

        /// <summary>Why it ended.</summary>
        public CloseReason Reason { get; }

        /// <summary>The other game's own code, where it closed or refused.</summary>
        public uint Code { get; }

        /// <summary>
        /// The other game's own text where it closed or refused, which is untrusted. Otherwise the reason in words.
        /// </summary>
        public string Text { get; }

        /// <summary>The ids of the reliable messages that may not have arrived.</summary>
        public IReadOnlyList<ulong> Unacknowledged { get; }

        /// <summary>The backup server that this client has started to connect to, if any.</summary>
        public Peer? Successor { get; }

        /// <summary>The reason and the text.</summary>
        public override string ToString() => $"{Reason}: {Text}";
    }
}
