#nullable enable

using System;
using Pgtp.Native;
using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    /// <summary>
    /// Settings for a host, which takes a copy of them. The defaults are sealed, not compressed, one channel, and
    /// the game is asked about each client. Several threads may make hosts from one config.
    /// </summary>
    public sealed unsafe class HostConfig : NativeObject
    {
        /// <summary>Starts from the defaults.</summary>
        public HostConfig() : base(it => pgtp_config_free(it))
        {
            IntPtr made;
            Check(pgtp_config_new(&made));
            Handle.Own(made);
        }

        /// <summary>Changes a setting, such as "channels" or "timeout_ms". The error for an unknown name lists all.</summary>
        public HostConfig Set(string name, long value)
        {
            if (value < 0) throw new ArgumentOutOfRangeException(nameof(value), value, $"{name} cannot be negative.");
            return Change(config => pgtp_config_set(config, Text.ToC(name), (ulong)value));
        }

        /// <summary>Turns a switch on or off, such as "admit_everyone", "any_key" or "plain".</summary>
        public HostConfig Set(string name, bool value) => Set(name, value ? 1 : 0);

        /// <summary>Adds a codec such as "mix", after those already added.</summary>
        public HostConfig Compress(string codec, Model? model = null)
        {
            using Loan trained = Loan.Shared(model);
            return Change(config => pgtp_config_compress(config, Text.ToC(codec), trained));
        }

        /// <summary>
        /// Lets the codec compress messages of this delivery and channel against earlier ones, which saves most of the
        /// bytes. Call it at both ends. A message's size then shows whether it repeats an earlier one, so use it for
        /// the game's state, and not where a player's text travels with a secret.
        /// </summary>
        public HostConfig WithHistory(Delivery delivery, byte channel = 0) =>
            Change(config => pgtp_config_history(config, delivery, channel));

        /// <summary>Only ends that hold the same <see cref="SharedSecret"/> connect. It needs sealing.</summary>
        public HostConfig WithSecret(string secret) => Change(config => pgtp_config_secret(config, Text.ToC(secret)));

        /// <summary>Records both directions' messages, except secret ones. Give each host a recorder of its own.</summary>
        public HostConfig Record(Recorder? recorder)
        {
            using Loan tap = Loan.Shared(recorder);
            return Change(config => pgtp_config_record(config, tap));
        }

        /// <summary>
        /// Lets a client's radio sleep when the game allows; switching it is the platform's job. It resets the "power."
        /// settings to the defaults for this radio. Null is a Wi-Fi radio that switches fast.
        /// </summary>
        public HostConfig SavePower(Radio? radio = null) => Change(config =>
        {
            Radio given = radio.GetValueOrDefault();
            return pgtp_config_save_power_sized(config, radio.HasValue ? &given : null, (nuint)sizeof(Radio));
        });

        private HostConfig Change(Func<IntPtr, Status> change)
        {
            using Loan config = Lock();
            Check(change(config));
            return this;
        }
    }
}
