using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.RegularExpressions;

namespace Pgtp.Tests
{
    /// <summary>Runs every public method of every class whose name ends in "Tests".</summary>
    internal static class Program
    {
        private static readonly string Scratch = Path.Combine(Path.GetTempPath(), Path.GetRandomFileName());

        public static string Checkout { get; private set; } = "";

        /// <summary>The program that examples/server.rs builds.</summary>
        public static string RustServer { get; private set; } = "";

        public static bool IsMono => Type.GetType("Mono.Runtime") != null;

        public static string NewPath() => Path.Combine(Scratch, Path.GetRandomFileName());

        private static int Main(string[] args)
        {
            if (args.Length == 1 && args[0] == ReloadTests.Script) return ReloadTests.RunScript();
            if (args.Length is not (2 or 3))
            {
                Console.Error.WriteLine("usage: Tests.dll CHECKOUT RUST_SERVER [PATTERN]");
                return 2;
            }
            (Checkout, RustServer) = (args[0], args[1]);
            MethodInfo[] tests = typeof(Program).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
                .Where(test => Regex.IsMatch(Name(test), args.ElementAtOrDefault(2) ?? ""))
                .Where(test => IsMono || !test.Name.EndsWith("OnMono", StringComparison.Ordinal))
                .ToArray();
            Directory.CreateDirectory(Scratch);
            int passed = tests.Count(Passes);
            Directory.Delete(Scratch, recursive: true);
            Console.WriteLine($"{passed} passed, {tests.Length - passed} failed");
            return passed > 0 && passed == tests.Length ? 0 : 1;
        }

        private static string Name(MethodInfo test) => $"{test.DeclaringType.Name}.{test.Name}";

        private static bool Passes(MethodInfo test)
        {
            try
            {
                test.Invoke(null, null);
                return true;
            }
            catch (TargetInvocationException failure)
            {
                Console.Error.WriteLine($"{Name(test)}: {failure.InnerException}");
                return false;
            }
        }
    }
}
