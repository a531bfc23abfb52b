#nullable enable

using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Pgtp.Native
{
    internal static class Spans
    {
        /// <summary>For <c>fixed</c>, which alone would call a method that Debian's Mono lacks.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static ref T Start<T>(ReadOnlySpan<T> span) => ref MemoryMarshal.GetReference(span);
    }
}
