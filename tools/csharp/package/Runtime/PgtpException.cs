#nullable enable

using System;
using System.Diagnostics.CodeAnalysis;

namespace Pgtp
{
    /// <summary>A call that the library refused. The message names the cause.</summary>
    [SuppressMessage("Design", "CA1032", Justification = "Only the library makes one, and always with a status.")]
    public sealed class PgtpException : Exception
    {
        internal PgtpException(Status status, string message) : base(message) => Status = status;

        /// <summary>The kind of error.</summary>
        public Status Status { get; }
    }
}
