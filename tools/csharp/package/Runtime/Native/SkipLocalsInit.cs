// The C library clears its results itself, so doing that here too would only slow each call.
[module: System.Runtime.CompilerServices.SkipLocalsInit]

#if !NET5_0_OR_GREATER
namespace System.Runtime.CompilerServices
{
    /// <summary>The compiler knows it by its name, but .NET Standard lacks it.</summary>
    [AttributeUsage(AttributeTargets.Module)]
    internal sealed class SkipLocalsInitAttribute : Attribute
    {
    }
}
#endif
