using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Text;

namespace Pgtp.Tests
{
    internal static class Expect
    {
        public static byte[] Utf8(string text) => Encoding.UTF8.GetBytes(text);

        public static string Utf8(ReadOnlySpan<byte> bytes) => Encoding.UTF8.GetString(bytes);

        public static void That(bool fact, string what = "it is false", [CallerLineNumber] int line = 0)
        {
            if (!fact) throw new InvalidProgramException($"line {line}: {what}");
        }

        public static void Equal<T>(T expected, T actual, [CallerLineNumber] int line = 0) =>
            That(EqualityComparer<T>.Default.Equals(expected, actual), $"expected {expected}, got {actual}", line);

        public static void SameBytes(ReadOnlySpan<byte> expected, ReadOnlySpan<byte> actual, [CallerLineNumber] int line = 0) =>
            That(expected.SequenceEqual(actual), "the bytes differ", line);

        public static void Has(string part, string text, [CallerLineNumber] int line = 0) =>
            That(text.Contains(part, StringComparison.Ordinal), $"\"{part}\" is not in \"{text}\"", line);

        public static T Throws<T>(string cause, Action action, [CallerLineNumber] int line = 0) where T : Exception
        {
            Exception? thrown = null;
            try
            {
                action();
            }
            catch (Exception exception)
            {
                thrown = exception;
            }
            That(thrown?.GetType() == typeof(T), $"expected {typeof(T).Name}, got {thrown}", line);
            Has(cause, thrown!.Message, line);
            return (T)thrown;
        }

        public static void Refused(Status status, string cause, Action action, [CallerLineNumber] int line = 0) =>
            Equal(status, Throws<PgtpException>(cause, action, line).Status, line);
    }
}
