#nullable enable

using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Pgtp.Native
{
    /// <summary>
    /// Owns an object of the C library. It lets in one call that changes the object, or any number that only read
    /// it, and frees it only once they have left.
    /// </summary>
    /// <remarks>
    /// Calls go through <see cref="Enter"/> and not the marshaller, which would take two atomic operations in place
    /// of one, and still let two threads in.
    /// </remarks>
    internal sealed class Handle : SafeHandle
    {
        private const int Idle = 0;
        private const int Changing = -1;
        private const int Freed = -2;

        private readonly string owner;
        private readonly Action<IntPtr> free;

        // One of the constants, or the number of readers.
        private int state;
        private volatile bool retired;

        public Handle(string owner, Action<IntPtr> free) : base(IntPtr.Zero, ownsHandle: true)
        {
            this.owner = owner;
            this.free = free;
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        public void Own(IntPtr made) => SetHandle(made);

        /// <summary>Nothing may throw before <see cref="Exit"/>. Where something can, use a <see cref="Loan"/>.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public IntPtr Enter()
        {
            if (Interlocked.CompareExchange(ref state, Changing, Idle) != Idle) throw Refusal();
            return handle;
        }

        /// <returns>The status, so that this can wrap the call that <see cref="Enter"/> began.</returns>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Status Exit(Status status = Status.Ok)
        {
            Volatile.Write(ref state, Idle);
            // With no fence, this and a Retire in the same instant can miss each other. The finalizer then frees it.
            if (retired) FreeIfIdle();
            return status;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public IntPtr EnterShared()
        {
            int readers;
            do
            {
                readers = Volatile.Read(ref state);
                if (readers < Idle || retired) throw Refusal();
            }
            while (Interlocked.CompareExchange(ref state, readers + 1, readers) != readers);
            return handle;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Status ExitShared(Status status = Status.Ok)
        {
            Interlocked.Decrement(ref state);
            if (retired) FreeIfIdle();
            return status;
        }

        /// <summary>Frees the object now, or when the calls that are using it have returned.</summary>
        public void Retire()
        {
            retired = true;
            FreeIfIdle();
        }

        protected override bool ReleaseHandle()
        {
            // Mono finalizes handles that are in use. As a process ends, their calls may still be running. As a domain
            // unloads, their threads were aborted before they could exit.
            bool unused = Interlocked.CompareExchange(ref state, Freed, Idle) is Idle or Freed;
            if (unused || AppDomain.CurrentDomain.IsFinalizingForUnload()) free(handle);
            return true;
        }

        private void FreeIfIdle()
        {
            if (Interlocked.CompareExchange(ref state, Freed, Idle) == Idle) Dispose();
        }

        private InvalidOperationException Refusal() => retired || IsClosed
            ? new ObjectDisposedException(owner)
            : new InvalidOperationException($"Another thread, or the call that called back, is using this {owner}.");
    }
}
