#nullable enable

using System;
using Pgtp.Native;

namespace Pgtp
{
    /// <summary>
    /// How a message is to travel. The default is unreliable, and compressed if the connection compresses. A
    /// <see cref="Pgtp.Delivery"/> alone can stand for it.
    /// </summary>
    public struct SendOptions
    {
        private const int UsualPriority = 3;

        internal PgtpSendOptions Native;

        /// <summary>Only ordered messages have a channel.</summary>
        public SendOptions(Delivery delivery, byte channel = 0) =>
            Native = new PgtpSendOptions { Delivery = delivery, Channel = channel };

        /// <summary>What is promised of the message.</summary>
        public readonly Delivery Delivery => Native.Delivery;

        /// <summary>The channel of an ordered message.</summary>
        public readonly byte Channel => (byte)Native.Channel;

        /// <summary>After this long the message is neither sent nor resent; zero is never. Not for reliable ordered.</summary>
        public TimeSpan Lifetime
        {
            readonly get => TimeSpan.FromMilliseconds(Native.LifetimeMs);
            set => Native.LifetimeMs = (uint)Math.Min(Times.Milliseconds(value), uint.MaxValue);
        }

        /// <summary>From 0 to 7, and 3 by default. The highest leaves first.</summary>
        public int Priority
        {
            readonly get => Native.Urgency + UsualPriority;
            set => Native.Urgency = value is >= 0 and <= 7
                ? (short)(value - UsualPriority)
                : throw new ArgumentOutOfRangeException(nameof(value), value, "A priority is from 0 to 7.");
        }

        /// <summary>Spares the codec a message that will not shrink.</summary>
        public bool Uncompressed
        {
            readonly get => Native.Uncompressed != 0;
            set => Native.Uncompressed = value ? 1u : 0;
        }

        /// <summary>Keeps the message out of the codec, its history and recordings, so that sizes do not show it.</summary>
        public bool Secret
        {
            readonly get => Native.Secret != 0;
            set => Native.Secret = value ? 1u : 0;
        }

        /// <summary>Asks for an <see cref="EventKind.Receipt"/>. Only for unreliable messages.</summary>
        public bool Receipt
        {
            readonly get => Native.Receipt != 0;
            set => Native.Receipt = value ? 1u : 0;
        }

        /// <summary>Unless it is 0: replaces the unreliable message with this key that has not left yet.</summary>
        public ulong Key
        {
            readonly get => Native.Key;
            set => Native.Key = value;
        }

        /// <summary>The delivery on channel 0, with no other option.</summary>
        public static implicit operator SendOptions(Delivery delivery) => new(delivery);
    }
}
