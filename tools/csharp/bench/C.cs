using System;
using System.Runtime.InteropServices;

namespace Pgtp.Bench
{
    /// <summary>Seconds for one or two parts of a loop, and the bytes that it delivered.</summary>
    internal struct Timing
    {
        public double First;
        public double Second;
        public nint Bytes;
    }

    /// <summary>The loops in C, as loops.h declares them.</summary>
    internal static class C
    {
        [DllImport("loops", EntryPoint = "c_codec")]
        public static extern Timing Codec(in Job job);

        [DllImport("loops", EntryPoint = "c_link")]
        public static extern Timing Link(in Job job);

        [DllImport("loops", EntryPoint = "c_endpoint")]
        public static extern Timing Endpoints(in Job job);

        [DllImport("loops", EntryPoint = "c_host")]
        public static extern Timing Hosts(in Job job);

        [DllImport("loops", EntryPoint = "c_recorder")]
        public static extern Timing Recorder(in Job job, IntPtr path);

        [DllImport("loops", EntryPoint = "cpu_time")]
        public static extern double CpuTime();

        [DllImport("loops", EntryPoint = "read_packets")]
        public static extern nint ReadPackets(IntPtr capture, [Out] Bytes[] packets, nint count);

        /// <summary>A copy that lasts until the program ends.</summary>
        public static IntPtr Text(string? text) => Marshal.StringToCoTaskMemUTF8(text);

        public static unsafe IntPtr Copy<T>(T[] items) where T : unmanaged
        {
            IntPtr copy = Marshal.AllocHGlobal(items.Length * sizeof(T));
            items.CopyTo(new Span<T>((void*)copy, items.Length));
            return copy;
        }

        public readonly struct Bytes
        {
            private readonly IntPtr data;
            private readonly nint length;

            public Bytes(byte[] bytes) => (data, length) = (Copy(bytes), bytes.Length);

            public unsafe byte[] ToArray() => new Span<byte>((void*)data, (int)length).ToArray();
        }

        public struct Job
        {
            public IntPtr Codec;
            public nint Mode;
            public Bytes Model;
            public IntPtr Packets;
            public nint Count;
        }
    }
}
