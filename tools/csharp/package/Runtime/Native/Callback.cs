#nullable enable

using System;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Pgtp.Native
{
    /// <summary>Asks IL2CPP, which knows it by its name, to make a static method callable from C.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) => Type = type;

        public Type Type { get; }
    }

    /// <summary>The context of a static callback, for the length of one call of the C library.</summary>
    internal sealed unsafe class Callback : IDisposable
    {
        private readonly object target;
        private GCHandle self;
        private ExceptionDispatchInfo? failure;

        public Callback(object target)
        {
            this.target = target;
            self = GCHandle.Alloc(this);
        }

        public void* Context => (void*)GCHandle.ToIntPtr(self);

        [SuppressMessage("Design", "CA1031", Justification = "No exception may unwind through the C library.")]
        public static void Run<T>(void* context, Action<T> body)
        {
            var callback = (Callback)GCHandle.FromIntPtr((IntPtr)context).Target!;
            try
            {
                body((T)callback.target);
            }
            catch (Exception exception)
            {
                callback.failure ??= ExceptionDispatchInfo.Capture(exception);
            }
        }

        /// <summary>Throws what the callback threw, now that the C library has returned.</summary>
        public void Rethrow() => failure?.Throw();

        public void Dispose() => self.Free();
    }
}
