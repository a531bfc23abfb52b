#nullable enable

using System;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>Collects packets, and trains a model on them. It keeps at most 8 MiB a direction.</summary>
    public sealed unsafe class Trainer : NativeObject
    {
        /// <summary>The label is stored in the model: up to 255 bytes, such as the game's name and version.</summary>
        public Trainer(string label) : base(it => pgtp_trainer_free(it))
        {
            IntPtr made;
            Check(pgtp_trainer_new(Text.ToC(label), &made));
            Handle.Own(made);
        }

        /// <summary>Saves time by training only the modes that this has named. The others work as if untrained.</summary>
        public void Only(Mode mode)
        {
            using Loan trainer = Lock();
            Check(pgtp_trainer_only(trainer, mode));
        }

        /// <summary>
        /// Says that the traffic holds nothing that must not be shipped, so that all of it is learned. By default a
        /// direction with fewer than four connections stays untrained.
        /// </summary>
        public void NoSecrets()
        {
            using Loan trainer = Lock();
            Check(pgtp_trainer_no_secrets(trainer));
        }

        /// <summary>
        /// Adds a packet; each connection's come in the order of sending. Give each player a connection of their own:
        /// what only one has sent is kept out of the model.
        /// </summary>
        public void Add(ulong connection, Direction direction, TimeSpan time, ReadOnlySpan<byte> packet)
        {
            using Loan trainer = Lock();
            fixed (byte* data = &Start(packet))
            {
                Check(pgtp_trainer_add(
                    trainer, connection, direction, Times.Microseconds(time), data, (nuint)packet.Length));
            }
        }

        /// <summary>Adds a capture or a recording. The port is the server's, or 0 for that of the likeliest game.</summary>
        public void AddCapture(string path, ushort port = 0)
        {
            using Loan trainer = Lock();
            Check(pgtp_trainer_add_capture(trainer, Text.ToC(path), port));
        }

        /// <summary>Trains on all cores, which takes seconds, and uses up the packets and captures.</summary>
        /// <param name="warnings">A line for each weakness of the data.</param>
        public Model Train(out string warnings)
        {
            using Loan trainer = Lock();
            IntPtr made;
            byte* lines;
            // No progress callback: it would attach the library's lasting worker threads to the runtime.
            Check(pgtp_train(trainer, null, null, &made, &lines));
            warnings = Text.FromC(lines);
            return new Model(made);
        }
    }
}
