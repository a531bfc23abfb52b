#nullable enable

using System;
using System.Diagnostics.CodeAnalysis;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>
    /// Holds native memory until it is disposed or collected. Objects may be disposed in any order. Each serves one
    /// thread at a time, unless it says otherwise, and refuses a second with an <see cref="InvalidOperationException"/>.
    /// </summary>
    [SuppressMessage("Design", "CA1063", Justification = "No class outside this assembly can derive from it.")]
    public abstract class NativeObject : IDisposable
    {
        internal readonly Handle Handle;

        private protected NativeObject(Action<IntPtr> free)
        {
            Loader.Load();
            Handle = new Handle(GetType().Name, free);
        }

        /// <summary>Frees the object. If another thread is in a call on it, that thread frees it as the call ends.</summary>
        [SuppressMessage("Usage", "CA1816", Justification = "The handle has the finalizer.")]
        public void Dispose() => Handle.Retire();

        private protected Loan Lock() => Loan.Exclusive(this);
    }
}
