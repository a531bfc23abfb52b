#nullable enable

using System;

namespace Pgtp.Native
{
    /// <summary>Times as the C library counts them.</summary>
    internal static class Times
    {
        private const long TicksPerMicrosecond = TimeSpan.TicksPerMillisecond / 1000;

        public static TimeSpan FromMicroseconds(ulong count) =>
            new((long)Math.Min(count, long.MaxValue / TicksPerMicrosecond) * TicksPerMicrosecond);

        public static ulong Microseconds(TimeSpan time) => Ticks(time) / TicksPerMicrosecond;

        /// <summary>Rounds up, since 0 often stands for never.</summary>
        public static ulong Milliseconds(TimeSpan time) =>
            (Ticks(time) + TimeSpan.TicksPerMillisecond - 1) / TimeSpan.TicksPerMillisecond;

        private static ulong Ticks(TimeSpan time) => time.Ticks >= 0
            ? (ulong)time.Ticks
            : throw new ArgumentOutOfRangeException(nameof(time), time, "A time cannot be negative.");
    }
}
