#nullable enable

using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>Secrets that a server and all its clients hold: "pgtp-shared-" and 64 hexadecimal digits.</summary>
    public static unsafe class SharedSecret
    {
        /// <summary>Makes a new secret from the system's randomness.</summary>
        public static string Generate()
        {
            Loader.Load();
            PgtpSecret secret;
            Check(pgtp_secret_generate(&secret));
            return Text.FromC(secret.Text);
        }

        /// <summary>Reads a secret's file.</summary>
        public static string Open(string path)
        {
            Loader.Load();
            PgtpSecret secret;
            Check(pgtp_secret_open(Text.ToC(path), &secret));
            return Text.FromC(secret.Text);
        }

        /// <summary>Writes a new file, which only its owner can read. An existing file is an error.</summary>
        public static void Save(string secret, string path)
        {
            Loader.Load();
            Check(pgtp_secret_save(Text.ToC(secret), Text.ToC(path)));
        }
    }
}
