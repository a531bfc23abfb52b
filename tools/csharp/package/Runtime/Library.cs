#nullable enable

using Pgtp.Native;
using static Pgtp.Native.Imports;

namespace Pgtp
{
    /// <summary>The native library, which does all the work.</summary>
    public static unsafe class Library
    {
        /// <summary>Its version, such as "0.1.0".</summary>
        public static string Version
        {
            get
            {
                Loader.Load();
                return Text.FromC(pgtp_version());
            }
        }

        /// <summary>Why this thread's last failed call failed, such as one whose name starts with <c>Try</c>.</summary>
        public static string LastError => Text.FromC(pgtp_last_error());
    }
}
