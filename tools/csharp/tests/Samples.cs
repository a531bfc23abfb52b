using System;
using System.Globalization;
using System.IO;
using System.IO.Compression;
using System.Linq;

namespace Pgtp.Tests
{
    /// <summary>The golden files, which tests/mix/golden.rs describes.</summary>
    internal static class Samples
    {
        private static byte[][]? packets;

        public static byte[][] Packets => packets ??= Columns("v1.packets")[0];

        public static Model OpenModel(string name = "v1.model") => Model.Open(PathOf(name));

        public static string PathOf(string name) => Path.Combine(Program.Checkout, "tests/mix/golden", name);

        public static byte[][][] Columns(string name)
        {
            using Stream file = File.OpenRead(PathOf(name));
            bool packed = Path.GetExtension(name) == ".gz";
            using var text = new StreamReader(packed ? new GZipStream(file, CompressionMode.Decompress) : file);
            string[][] rows = text.ReadToEnd().TrimEnd('\n').Split('\n').Select(line => line.Split(',')).ToArray();
            return rows[0].Select((_, column) => rows.Select(row => Unhex(row[column])).ToArray()).ToArray();
        }

        public static byte[] Unhex(string digits)
        {
            var bytes = new byte[digits.Length / 2];
            for (int i = 0; i < bytes.Length; i++)
            {
                bytes[i] = byte.Parse(digits.AsSpan(2 * i, 2), NumberStyles.HexNumber, CultureInfo.InvariantCulture);
            }
            return bytes;
        }

        public static byte[] Noise(int length)
        {
            var bytes = new byte[length];
            new Random(length).NextBytes(bytes);
            return bytes;
        }
    }
}
