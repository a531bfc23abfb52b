using System;
using System.IO;
using System.Net.Sockets;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using static Pgtp.Tests.Expect;

namespace Pgtp.Tests
{
    /// <summary>An editor unloads a game's scripts, and keeps the C library: Unity with a domain, Godot with a load context.</summary>
    internal static class ReloadTests
    {
        public const string Script = "--script";

        private static Host? forgotten;

        public static void AReloadClearsTheLogAndFreesTheSockets()
        {
            var (port, unloaded) = Program.IsMono ? InADomain() : InALoadContext();
            MisuseTests.Collect();
            That(unloaded?.IsAlive != true, "something keeps the scripts loaded");
            // This logs, which would call code that is gone.
            new Network().Connect().Dispose();
            SocketTests.Listen(port).Dispose();
        }

        public static void AThreadThatIsAbortedAsItLogsLeavesTheLogUsableOnMono()
        {
            using Host host = SocketTests.Listen();
            using Endpoint endpoint = Endpoint.Server(null, KeyPair.Generate().SecretKey);
            using var sender = new UdpClient("127.0.0.1", host.Port);
            foreach (Action serve in new Action[]
            {
                () => host.Wait(Timeout.InfiniteTimeSpan, out _),
                () => host.Poll(out _),
                () => endpoint.Receive(new Route(Network.ClientAddress), new byte[50]),
            })
            {
                using var logging = new SemaphoreSlim(0);
                TransportLog.Set(LogLevel.Debug, (_, _) =>
                {
                    logging.Release();
                    Thread.Sleep(50);
                });
                var thread = new Thread(() => { while (true) serve(); }) { IsBackground = true };
                thread.Start();
                sender.Send(new byte[50], 50);
                That(logging.Wait(TimeSpan.FromMinutes(1)), "nothing was logged");
                thread.Abort();
                thread.Join();
                That(Task.Run(() => TransportLog.Set(LogLevel.Debug, null)).Wait(TimeSpan.FromMinutes(1)), "the log is locked");
            }
        }

        /// <summary>Leaves a log handler and a host behind, and returns the host's port.</summary>
        internal static int RunScript()
        {
            int lines = 0;
            TransportLog.Set(LogLevel.Info, (_, _) => lines++);
            new Network().Connect().Dispose();
            Equal(2, lines);
            forgotten = SocketTests.Listen();
            int port = forgotten.Port;
            if (Program.IsMono)
            {
                // Only Mono stops a script's threads, which it does in the middle of their calls.
                Host idle = SocketTests.Listen();
                new Thread(() => idle.Wait(Timeout.InfiniteTimeSpan, out _)).Start();
                new Thread(() => { while (true) forgotten.TrySend(default, default, default, out _); }).Start();
                Thread.Sleep(50);
            }
            return port;
        }

        private static (int, WeakReference?) InADomain()
        {
            AppDomain domain = AppDomain.CreateDomain("scripts");
            int port = domain.ExecuteAssembly(typeof(Program).Assembly.Location, new[] { Script });
            AppDomain.Unload(domain);
            return (port, null);
        }

        // By reflection, since .NET Standard lacks the type.
        [MethodImpl(MethodImplOptions.NoInlining)]
        private static (int, WeakReference?) InALoadContext()
        {
            var type = Type.GetType("System.Runtime.Loader.AssemblyLoadContext");
            object context = Activator.CreateInstance(type, "scripts", true);
            // From memory, as Godot does, so the runtime does not know which folder has the native library.
            Assembly Load(Type inside) => (Assembly)type.GetMethod("LoadFromStream", new[] { typeof(Stream) })
                .Invoke(context, new object[] { new MemoryStream(File.ReadAllBytes(inside.Assembly.Location)) });
            Load(typeof(Host));
            var port = (int)Load(typeof(Program)).EntryPoint.Invoke(null, new object[] { new[] { Script } });
            type.GetMethod("Unload").Invoke(context, null);
            return (port, new WeakReference(context, trackResurrection: true));
        }
    }
}
