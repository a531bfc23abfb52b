#nullable enable

using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Pgtp.Native
{
    /// <summary>Strings as C has them: in UTF-8, with a NUL at the end.</summary>
    internal static unsafe class Text
    {
        public static byte[]? ToC(string? text)
        {
            if (text == null) return null;
            if (text.Contains('\0', StringComparison.Ordinal))
            {
                throw new ArgumentException("A text has a NUL character, at which the library would cut it short.");
            }
            return Encoding.UTF8.GetBytes(text + '\0');
        }

        public static string FromC(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text) ?? "";
    }

    /// <summary>Texts that stay where they are until the end of a <c>using</c>, for a list of pointers.</summary>
    internal sealed unsafe class PinnedTexts : IDisposable
    {
        private readonly GCHandle[] pins;

        public PinnedTexts(string[] texts) =>
            pins = Array.ConvertAll(Array.ConvertAll(texts, Text.ToC), it => GCHandle.Alloc(it, GCHandleType.Pinned));

        public byte* this[int index] => (byte*)pins[index].AddrOfPinnedObject();

        public void Dispose() => Array.ForEach(pins, pin => pin.Free());
    }
}
