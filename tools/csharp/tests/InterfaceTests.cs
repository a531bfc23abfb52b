using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    /// <summary>The generated declarations, against the C header and the rules of IL2CPP.</summary>
    internal static class InterfaceTests
    {
        private const BindingFlags Any = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance | BindingFlags.DeclaredOnly;

        private static readonly Type[] Types = typeof(Host).Assembly.GetTypes();

        private static string HeaderPath => Path.Combine(Program.Checkout, "tools/capi/include/pgtp.h");

        public static void EveryStructIsLaidOutAsTheCCompilerHasIt()
        {
            var claims = new List<string>();
            MatchCollection structs = Regex.Matches(File.ReadAllText(HeaderPath), @"^typedef struct (\w+ )?\{[^}]*\} (\w+);", RegexOptions.Multiline);
            foreach (string name in structs.Select(match => match.Groups[2].Value))
            {
                Type type = Types.SingleOrDefault(it => it.Name == name) ?? Types.Single(it => "Pgtp" + it.Name == name);
                // The runtime pins only what it lays out as it would marshal it.
                GCHandle.Alloc(Activator.CreateInstance(type), GCHandleType.Pinned).Free();
                claims.Add($"sizeof({name}) == {Marshal.SizeOf(type)}");
                foreach (FieldInfo field in type.GetFields())
                {
                    string inC = Regex.Replace(field.Name, "(?<=.)[A-Z]", "_$0").ToLowerInvariant();
                    claims.Add($"offsetof({name}, {inC}) == {Marshal.OffsetOf(type, field.Name)}");
                    claims.Add($"sizeof((({name} *)0)->{inC}) == {SizeOf(field.FieldType)}");
                }
            }
            That(structs.Count >= 17, $"only {structs.Count} structs were found");
            Equal("", CompilersObjections(claims));
            Has("secret", CompilersObjections(new[] { "offsetof(PgtpSendOptions, secret) == 0" }));
        }

        public static void EveryImportExistsAndNeedsNoMarshalling()
        {
            MethodInfo[] imports = Methods().Where(it => it.Attributes.HasFlag(MethodAttributes.PinvokeImpl)).ToArray();
            Equal(Regex.Matches(File.ReadAllText(HeaderPath), "^PGTP_API ", RegexOptions.Multiline).Count, imports.Length);
            foreach (MethodInfo import in imports)
            {
                Marshal.Prelink(import);
                foreach (Type type in Signature(import))
                {
                    bool isPlain = type.IsPointer || type.IsEnum || (type.IsPrimitive && type != typeof(bool) && type != typeof(char));
                    That(isPlain || type == typeof(void) || type == typeof(byte[]) || IsCallback(type), $"{import.Name} has a {type}");
                }
            }
        }

        public static void EveryCallbackIsStaticAndMarked()
        {
            var callbacks = Types.Where(IsCallback).SelectMany(type => Methods()
                .Where(it => !IsCallback(it.DeclaringType) && Signature(it).SequenceEqual(Signature(type.GetMethod("Invoke"))))
                .Select(method => (type, method))).ToArray();
            Equal(3, callbacks.Length);
            foreach (var (type, method) in callbacks)
            {
                CustomAttributeData? mark = method.CustomAttributes.SingleOrDefault(it => it.AttributeType.Name == "MonoPInvokeCallbackAttribute");
                That(method.IsStatic && type.Equals(mark?.ConstructorArguments[0].Value), method.Name);
            }
        }

        public static void ThePackageHasTheLibrarysVersion() =>
            Has($"\"version\": \"{Library.Version}\"", File.ReadAllText(Path.Combine(Program.Checkout, "tools/csharp/package/package.json")));

        private static IEnumerable<MethodInfo> Methods() => Types.SelectMany(type => type.GetMethods(Any));

        private static IEnumerable<Type> Signature(MethodInfo method) =>
            method.GetParameters().Select(it => it.ParameterType).Append(method.ReturnType);

        private static bool IsCallback(Type type) => type.IsDefined(typeof(UnmanagedFunctionPointerAttribute));

        private static int SizeOf(Type type) => type.IsPointer ? IntPtr.Size : Marshal.SizeOf(type.IsEnum ? type.GetEnumUnderlyingType() : type);

        private static string CompilersObjections(IEnumerable<string> claims)
        {
            string source = Program.NewPath() + ".c";
            File.WriteAllLines(source, claims.Select(claim => $"_Static_assert({claim}, \"{claim}\");"));
            using Process compiler = Process.Start(new ProcessStartInfo("cc", $"-fsyntax-only -include \"{HeaderPath}\" \"{source}\"")
            {
                RedirectStandardError = true,
                UseShellExecute = false,
            });
            return compiler.StandardError.ReadToEnd();
        }
    }
}
