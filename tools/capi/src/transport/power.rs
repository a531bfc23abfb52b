//! Letting a client's radio sleep.

use std::mem::MaybeUninit;
use std::time::Duration;

use pgtp::power::{Activity, GameState, Mode, NetworkState, Radio, Settings};
use pgtp::transport::Endpoint;

use super::PgtpHost;
use super::config::PgtpConfig;
use crate::argument::{self, Choice, invalid};
use crate::status::{PgtpStatus, Result, guard, guard_optional};
use crate::{growable, handle};

/// What a radio draws, in any one unit such as mW. It decides which sleeps are worth taking.
#[repr(C)]
pub struct PgtpRadio {
    awake: f64,
    asleep: f64,
    waking: f64,
    /// While a datagram is in the air.
    traffic: f64,
    /// How long it takes to switch on.
    switch_us: u32,
    /// How long it goes on drawing as if awake once it may sleep, as a cellular radio does.
    tail_us: u32,
}

impl From<PgtpRadio> for Radio {
    fn from(radio: PgtpRadio) -> Self {
        Self {
            awake: radio.awake,
            asleep: radio.asleep,
            waking: radio.waking,
            traffic: radio.traffic,
            switch: Duration::from_micros(radio.switch_us.into()),
            tail: Duration::from_micros(radio.tail_us.into()),
        }
    }
}

/// How much a delay would hurt the player just now.
#[repr(i32)]
#[derive(Clone, Copy, Default)]
pub enum PgtpGameState {
    NonCritical,
    SemiCritical,
    /// The radio stays on.
    #[default]
    Critical,
}

impl Choice for PgtpGameState {
    const ALL: &[Self] = &[Self::NonCritical, Self::SemiCritical, Self::Critical];
}

unsafe fn game_state(state: MaybeUninit<PgtpGameState>) -> Result<GameState> {
    Ok(GameState::ALL[argument::choice(state, "game state")? as usize])
}

/// Actions whose state the library knows.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum PgtpActivity {
    Walking,
    Running,
    Hiding,
    Climbing,
    Jumping,
    Shooting,
    ChangingWeapons,
    Collecting,
}

impl Choice for PgtpActivity {
    const ALL: &[Self] = &[
        Self::Walking,
        Self::Running,
        Self::Hiding,
        Self::Climbing,
        Self::Jumping,
        Self::Shooting,
        Self::ChangingWeapons,
        Self::Collecting,
    ];
}

#[repr(i32)]
#[derive(Default)]
pub enum PgtpNetworkState {
    #[default]
    Good,
    Average,
    Bad,
}

/// How long messages are held, from not at all to the longest.
#[repr(i32)]
#[derive(Default)]
pub enum PgtpPowerMode {
    #[default]
    Optimal,
    Good,
    Normal,
    Saving,
}

#[repr(C)]
#[derive(Default)]
pub struct PgtpPowerStatus {
    /// From all that the game has reported.
    game: PgtpGameState,
    /// That of the worst connection.
    network: PgtpNetworkState,
    mode: PgtpPowerMode,
    /// The inputs predicted for this second.
    activity_level: f32,
    /// How much longer the radio may sleep, or 0.
    sleep_us: u64,
}

/// Lets a client's radio sleep when the game allows; switching it is the platform's job. It resets
/// the "power." settings to the defaults for this radio. NULL is a Wi-Fi radio that switches fast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_save_power_sized(
    config: *mut PgtpConfig,
    radio: *const PgtpRadio,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let radio = growable::value(radio, size, "radio")?.map_or(Radio::WIFI, Radio::from);
        radio.check().map_err(invalid)?;
        handle::exclusive(config, "config")?.config.power = Some(Settings::new(radio));
        Ok(())
    })
}

unsafe fn report(
    host: *mut PgtpHost,
    call: impl FnOnce(&mut Endpoint, Duration) -> Result,
) -> PgtpStatus {
    guard(|| {
        let mut host = handle::exclusive(host, "host")?;
        let now = host.now();
        call(host.endpoint_mut(), now)
    })
}

/// Says how much a delay would hurt from now on. Of a state, an action and inputs the most critical
/// counts, and until the first report the game is critical.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_report_state(
    host: *mut PgtpHost,
    state: MaybeUninit<PgtpGameState>,
) -> PgtpStatus {
    report(host, |endpoint, now| {
        game_state(state).map(|state| endpoint.report_state(now, state))
    })
}

/// Says what the player does from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_report_activity(
    host: *mut PgtpHost,
    activity: MaybeUninit<PgtpActivity>,
) -> PgtpStatus {
    report(host, |endpoint, now| {
        let activity = argument::choice(activity, "activity")?;
        endpoint.report_action(now, Activity::ALL[activity as usize]);
        Ok(())
    })
}

/// The same for one of the game's own actions, which has this state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_report_action(
    host: *mut PgtpHost,
    state: MaybeUninit<PgtpGameState>,
) -> PgtpStatus {
    report(host, |endpoint, now| {
        game_state(state).map(|state| endpoint.report_action(now, state))
    })
}

/// Counts the player's key presses, clicks and touches since the last call, which may be none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_report_inputs(host: *mut PgtpHost, count: u32) -> PgtpStatus {
    report(host, |endpoint, now| {
        endpoint.report_inputs(now, count);
        Ok(())
    })
}

/// What power saving is doing, or PGTP_EMPTY if it is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_host_power_status_sized(
    host: *const PgtpHost,
    status: *mut PgtpPowerStatus,
    size: usize,
) -> PgtpStatus {
    guard_optional(|| {
        let status = &mut *growable::result(status, size, "status")?;
        let host = handle::shared(host, "host")?;
        Ok(host.endpoint().power_status().map(|known| {
            *status = PgtpPowerStatus {
                game: PgtpGameState::ALL[known.game as usize],
                network: match known.network {
                    NetworkState::Good => PgtpNetworkState::Good,
                    NetworkState::Average => PgtpNetworkState::Average,
                    NetworkState::Bad => PgtpNetworkState::Bad,
                },
                mode: match known.mode {
                    Mode::Optimal => PgtpPowerMode::Optimal,
                    Mode::Good => PgtpPowerMode::Good,
                    Mode::Normal => PgtpPowerMode::Normal,
                    Mode::Saving => PgtpPowerMode::Saving,
                },
                activity_level: known.activity_level,
                sleep_us: known.sleep_until.map_or(0, |time| host.micros_until(time)),
            }
        }))
    })
}
