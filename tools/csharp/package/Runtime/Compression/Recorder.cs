#nullable enable

using System;
using System.Runtime.CompilerServices;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>
    /// Writes a game's plain messages as a capture to train on. A thread of its own does the writing, and any number
    /// of threads may record at once. Give each connection a number that no other in the file has.
    /// </summary>
    public sealed unsafe class Recorder : NativeObject
    {
        /// <summary>Records to a new file, which only its owner can read. An existing file is an error.</summary>
        public Recorder(string path, RecorderConfig config = default) : base(it => pgtp_recorder_free(it))
        {
            IntPtr made;
            Check(pgtp_recorder_new_sized(Text.ToC(path), &config, &made, (nuint)sizeof(RecorderConfig)));
            Handle.Own(made);
        }

        /// <summary>Names the game server's port, so that <c>--port</c> finds it. Only the first call counts.</summary>
        public void SetPort(ushort port) =>
            Check(Handle.ExitShared(pgtp_recorder_set_port(Handle.EnterShared(), port)));

        /// <summary>Queues a message, or counts it as dropped. It never waits.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void Record(ulong connection, Direction direction, ReadOnlySpan<byte> message)
        {
            fixed (byte* data = &Start(message))
            {
                Check(Handle.ExitShared(pgtp_record(
                    Handle.EnterShared(), connection, direction, data, (nuint)message.Length)));
            }
        }

        /// <summary>The same with the message's channel, so that it is measured as PGTP would code it.</summary>
        public void Record(
            ulong connection, Direction direction, Delivery delivery, byte channel, ReadOnlySpan<byte> message)
        {
            fixed (byte* data = &Start(message))
            {
                Check(Handle.ExitShared(pgtp_record_on(
                    Handle.EnterShared(), connection, direction, delivery, channel, data, (nuint)message.Length)));
            }
        }

        /// <summary>The same at the game's own time since the start, for a demo that does not run in real time.</summary>
        public void Record(ulong connection, Direction direction, TimeSpan time, ReadOnlySpan<byte> message)
        {
            ulong microseconds = Times.Microseconds(time);
            fixed (byte* data = &Start(message))
            {
                Check(Handle.ExitShared(pgtp_record_at(
                    Handle.EnterShared(), connection, direction, microseconds, data, (nuint)message.Length)));
            }
        }

        /// <summary>Gives the counts so far, or throws if a write has failed.</summary>
        public Recorded Counts()
        {
            using Loan recorder = Loan.Shared(this);
            Recorded counts;
            Check(pgtp_recorder_counts_sized(recorder, &counts, (nuint)sizeof(Recorded)));
            return counts;
        }

        /// <summary>
        /// Waits until all is written, and says how that went, which disposing does not. First dispose any config or
        /// host that holds the recorder.
        /// </summary>
        public Recorded Finish()
        {
            using Loan recorder = Lock();
            Recorded counts;
            Check(pgtp_recorder_finish_sized(recorder, &counts, (nuint)sizeof(Recorded)));
            return counts;
        }
    }
}
