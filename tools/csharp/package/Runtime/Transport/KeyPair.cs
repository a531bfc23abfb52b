#nullable enable

using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>A server's keys, as text.</summary>
    public sealed unsafe class KeyPair
    {
        private KeyPair(PgtpKeyPair keys)
        {
            SecretKey = Text.FromC(keys.SecretKey);
            PublicKey = Text.FromC(keys.PublicKey);
        }

        /// <summary>For the server alone: "pgtp-secret-" and 64 hexadecimal digits.</summary>
        public string SecretKey { get; }

        /// <summary>For its clients: "pgtp-public-" and 64 hexadecimal digits.</summary>
        public string PublicKey { get; }

        /// <summary>Makes new keys from the system's randomness.</summary>
        public static KeyPair Generate()
        {
            Loader.Load();
            PgtpKeyPair keys;
            Check(pgtp_key_generate(&keys));
            return new KeyPair(keys);
        }

        /// <summary>Reads a key file, such as <c>pgtp keygen</c> writes.</summary>
        public static KeyPair Open(string path)
        {
            Loader.Load();
            PgtpKeyPair keys;
            Check(pgtp_key_open(Text.ToC(path), &keys));
            return new KeyPair(keys);
        }

        /// <summary>Writes a new key file, which only its owner can read. An existing file is an error.</summary>
        public void Save(string path) => Check(pgtp_key_save(Text.ToC(SecretKey), Text.ToC(path)));
    }
}
