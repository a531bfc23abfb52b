#nullable enable

using System;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;

namespace Pgtp.Native
{
    /// <summary>Finds the native library, or says how to get it.</summary>
    internal static class Loader
    {
        private static readonly Lazy<bool> SearchesProgramFolder = new(AddProgramFolder);

        /// <summary>Comes before the first call of the library on every path.</summary>
        public static void Load()
        {
            TypeLoadException? cause = Failure();
            if (cause != null && SearchesProgramFolder.Value) cause = Failure();
            if (cause == null) return;
            throw new DllNotFoundException(
                "The native pgtp library is missing, too old, or for another processor. Build it with " +
                "`cargo build --release -p pgtp-capi`, and put it beside the program or in Unity's Assets/Plugins.",
                cause);
        }

        private static TypeLoadException? Failure()
        {
            try
            {
                _ = Imports.pgtp_version_number();
                return null;
            }
            catch (TypeLoadException cause) when (cause is DllNotFoundException or EntryPointNotFoundException)
            {
                return cause;
            }
        }

        // Godot loads assemblies from memory, so .NET does not look beside them. Only .NET has the type that mends
        // that, which is why it is reached by reflection.
        private static bool AddProgramFolder()
        {
            Type? library = Type.GetType("System.Runtime.InteropServices.NativeLibrary, System.Runtime.InteropServices");
            string path = Path.Combine(AppContext.BaseDirectory ?? "", FileName());
            if (library == null || !File.Exists(path)) return false;

            object?[] arguments = { path, null };
            MethodInfo tryLoad = library.GetMethod("TryLoad", new[] { typeof(string), typeof(IntPtr).MakeByRefType() });
            if (tryLoad.Invoke(null, arguments) is false) return false;
            Func<string, Assembly, DllImportSearchPath?, IntPtr> resolve = (_, _, _) => (IntPtr)arguments[1]!;

            MethodInfo set = library.GetMethod("SetDllImportResolver");
            var resolver = Delegate.CreateDelegate(set.GetParameters()[1].ParameterType, resolve.Target, resolve.Method);
            set.Invoke(null, new object[] { typeof(Loader).Assembly, resolver });
            return true;
        }

        private static string FileName() =>
            RuntimeInformation.IsOSPlatform(OSPlatform.Windows) ? "pgtp.dll" :
            RuntimeInformation.IsOSPlatform(OSPlatform.OSX) ? "libpgtp.dylib" : "libpgtp.so";
    }
}
