#nullable enable

using System;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Spans;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>
    /// What training learned of a game. All threads may share it. Everything that is made from it shares one copy of
    /// its tables, and goes on working after it is disposed.
    /// </summary>
    public sealed unsafe class Model : NativeObject
    {
        internal Model(IntPtr made) : base(it => pgtp_model_free(it))
        {
            Handle.Own(made);
            PgtpModelInfo info = Info(made);
            Hash = Text.FromC(info.Hash);
            Label = Text.FromC(info.Label);
        }

        /// <summary>32 hexadecimal digits. Models with the same hash code every packet alike.</summary>
        public string Hash { get; }

        /// <summary>The text that the trainer was given.</summary>
        public string Label { get; }

        /// <summary>Reads a model file, such as <c>pgtp train</c> writes.</summary>
        public static Model Open(string path)
        {
            Loader.Load();
            IntPtr made;
            Check(pgtp_model_open(Text.ToC(path), &made));
            return new Model(made);
        }

        /// <summary>Reads a model file from memory, such as an asset's bytes.</summary>
        public static Model FromBytes(ReadOnlySpan<byte> file)
        {
            Loader.Load();
            IntPtr made;
            fixed (byte* data = &Start(file)) Check(pgtp_model_from_bytes(data, (nuint)file.Length, &made));
            return new Model(made);
        }

        /// <summary>Gives a copy of the model file.</summary>
        public byte[] ToBytes()
        {
            using Loan model = Loan.Shared(this);
            PgtpBytes file = Info(model).File;
            return new ReadOnlySpan<byte>(file.Data, (int)file.Length).ToArray();
        }

        /// <summary>Writes the model to a new file, whole or not at all. An existing file is an error.</summary>
        public void Save(string path)
        {
            using Loan model = Loan.Shared(this);
            Check(pgtp_model_save(model, Text.ToC(path)));
        }

        private static PgtpModelInfo Info(IntPtr model)
        {
            PgtpModelInfo info;
            Check(pgtp_model_info_sized(model, &info, (nuint)sizeof(PgtpModelInfo)));
            return info;
        }
    }
}
