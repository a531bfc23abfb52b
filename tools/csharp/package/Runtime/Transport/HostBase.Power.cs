#nullable enable

using static Pgtp.Native.Imports;
using static Pgtp.Native.Statuses;

namespace Pgtp
{
    // What a game reports, so that the radio can sleep.
    public abstract unsafe partial class HostBase
    {
        /// <summary>
        /// Says how much a delay would hurt from now on. Of a state, an action and inputs the most critical counts, and
        /// until the first report the game is critical.
        /// </summary>
        public void ReportState(GameState state) => Check(Handle.Exit(pgtp_host_report_state(Handle.Enter(), state)));

        /// <summary>Says what the player does from now on.</summary>
        public void ReportActivity(Activity activity) =>
            Check(Handle.Exit(pgtp_host_report_activity(Handle.Enter(), activity)));

        /// <summary>The same for one of the game's own actions, which has this state.</summary>
        public void ReportAction(GameState state) => Check(Handle.Exit(pgtp_host_report_action(Handle.Enter(), state)));

        /// <summary>Counts the player's key presses, clicks and touches since the last call, which may be none.</summary>
        public void ReportInputs(uint count) => Check(Handle.Exit(pgtp_host_report_inputs(Handle.Enter(), count)));

        /// <summary>What power saving is doing, or null if it is off.</summary>
        public PowerStatus? Power()
        {
            PowerStatus power;
            Status status = pgtp_host_power_status_sized(Handle.Enter(), &power, (nuint)sizeof(PowerStatus));
            return Check(Handle.Exit(status)) ? power : null;
        }
    }
}
