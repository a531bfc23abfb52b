#nullable enable

using System;
using System.Runtime.CompilerServices;

namespace Pgtp.Native
{
    /// <summary>
    /// A managed copy of the bytes that the C library last lent. A span of the library's own memory would dangle
    /// after the next call, and even sooner if the collector found its owner unused.
    /// </summary>
    internal unsafe struct Scratch
    {
        private byte[]? array;

        /// <summary>Ends a call that lends bytes if it succeeds.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ReadOnlySpan<byte> KeepAndExit(Handle handle, Status status, PgtpBytes* lent)
        {
            int length = status == Status.Ok ? (int)lent->Length : 0;
            if (length > 0) Keep(lent->Data, length);
            Statuses.Check(handle.Exit(status));
            return Kept(length);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void Keep(byte* data, int length)
        {
            byte[] room = array != null && array.Length >= length ? array : Grow(length);
            fixed (byte* copy = &room[0]) Buffer.MemoryCopy(data, copy, length, length);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public readonly ReadOnlySpan<byte> Kept(int length) => new(array, 0, length);

        private byte[] Grow(int length) => array = new byte[Math.Max(length, Math.Max(256, 2 * (array?.Length ?? 0)))];
    }
}
