#nullable enable

using System;
using System.Diagnostics.CodeAnalysis;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>The log of all hosts.</summary>
    public static unsafe class TransportLog
    {
        private static readonly Hook Installed = new();
        private static volatile Action<LogLevel, string>? current;

        internal static bool IsOn => current != null;

        /// <summary>
        /// Sends the lines up to a level to a handler, or with null to nowhere. The handler runs on whichever thread
        /// runs a host, one line at a time, and cannot use that host. What it throws goes to standard error.
        /// </summary>
        public static void Set(LogLevel level, Action<LogLevel, string>? handler)
        {
            Loader.Load();
            Check(pgtp_set_log(level, null, null));
            current = handler;
            if (handler != null) Check(pgtp_set_log(level, Installed.Logger ??= Write, null));
        }

        [MonoPInvokeCallback(typeof(PgtpLogger))]
        [SuppressMessage("Design", "CA1031", Justification = "No exception may unwind through the C library.")]
        private static void Write(void* context, LogLevel level, byte* line)
        {
            try
            {
                current?.Invoke(level, Text.FromC(line));
            }
            catch (Exception exception)
            {
                Console.Error.WriteLine($"pgtp's log handler threw {exception}");
            }
        }

        /// <summary>
        /// An editor that reloads scripts unloads this code and keeps the C library, which must then stop calling it.
        /// A finalizer runs at that point in both Unity and Godot, where an event's handler would block Godot's reload.
        /// </summary>
        private sealed class Hook
        {
            public PgtpLogger? Logger;

            ~Hook()
            {
                if (Logger != null) _ = pgtp_set_log(LogLevel.Warning, null, null);
            }
        }
    }
}
