#nullable enable

using System;

namespace Pgtp.Native
{
    /// <summary>The use of a handle until the end of a <c>using</c>. The default one stands for NULL.</summary>
    internal readonly struct Loan : IDisposable
    {
        private readonly Handle? handle;
        private readonly IntPtr pointer;
        private readonly bool shared;

        private Loan(Handle handle, bool shared)
        {
            pointer = shared ? handle.EnterShared() : handle.Enter();
            this.handle = handle;
            this.shared = shared;
        }

        public static implicit operator IntPtr(Loan loan) => loan.pointer;

        public static Loan Exclusive(NativeObject owner) => new(owner.Handle, shared: false);

        public static Loan Shared(NativeObject? owner) => owner == null ? default : new(owner.Handle, shared: true);

        public void Dispose()
        {
            if (shared) handle?.ExitShared();
            else handle?.Exit();
        }
    }
}
