//! A host's settings.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use pgtp::codec::Spec;
use pgtp::power;
use pgtp::transport::{Admission, Compression, Config, History, Identity, Tap, Trust};

use super::send::PgtpDelivery;
use crate::argument::{self, invalid};
use crate::codec::trained_level;
use crate::handle;
use crate::model::PgtpModel;
use crate::recorder::PgtpRecorder;
use crate::status::{PgtpStatus, Result, guard};

/// Settings for a host, which takes a copy of them.
#[derive(Clone, Default)]
pub struct PgtpConfig {
    pub(super) config: Config,
    pub(super) sealing: Sealing,
}

/// Less than a named key takes a setting, so that a key that failed to load is an error.
#[derive(Clone, Copy, Default)]
pub(super) struct Sealing {
    plain: bool,
    any_key: bool,
}

impl Sealing {
    pub(super) unsafe fn identity(self, secret_key: *const c_char) -> Result<Identity> {
        match (self.plain, secret_key.is_null()) {
            (true, true) => Ok(Identity::Plain),
            (true, false) => Err(invalid("a plain host takes no key")),
            _ => Ok(Identity::Keys(vec![
                argument::text(secret_key, "secret_key")?.parse()?,
            ])),
        }
    }

    pub(super) unsafe fn trust(self, server_key: *const c_char) -> Result<Trust> {
        match (self.plain, server_key.is_null()) {
            (true, true) => Ok(Trust::Plain),
            (true, false) => Err(invalid("a plain host takes no key")),
            (false, true) if self.any_key => Ok(Trust::AnyKey),
            _ => Ok(Trust::Key(
                argument::text(server_key, "server_key")?.parse()?,
            )),
        }
    }
}

/// A setting's type. Durations are in milliseconds.
trait Setting: Sized {
    fn of(value: u64) -> Option<Self>;
}

macro_rules! integer_settings {
    ($($integer:ty),*) => {$(
        impl Setting for $integer {
            fn of(value: u64) -> Option<Self> {
                value.try_into().ok()
            }
        }
    )*};
}
integer_settings!(u8, u32, u64, usize);

impl Setting for f32 {
    fn of(value: u64) -> Option<Self> {
        Some(value as Self)
    }
}

impl Setting for bool {
    fn of(value: u64) -> Option<Self> {
        (value < 2).then_some(value == 1)
    }
}

impl Setting for History {
    fn of(value: u64) -> Option<Self> {
        bool::of(value).map(|all| if all { Self::ALL } else { Self::NONE })
    }
}

impl Setting for Duration {
    fn of(value: u64) -> Option<Self> {
        Some(Self::from_millis(value))
    }
}

impl Setting for Admission {
    fn of(value: u64) -> Option<Self> {
        bool::of(value).map(|all| if all { Self::Everyone } else { Self::Ask })
    }
}

impl<T: Setting> Setting for Option<T> {
    fn of(value: u64) -> Option<Self> {
        T::of(value).map(Some)
    }
}

type Setter<T> = fn(&mut T, u64) -> Option<()>;

macro_rules! settings {
    ($($name:literal => $($field:ident).+,)*) => {
        &[$(($name, |all, value| Setting::of(value).map(|value| all.$($field).+ = value)),)*]
    };
}

const SETTINGS: &[(&str, Setter<PgtpConfig>)] = settings! {
    "plain" => sealing.plain,
    "any_key" => sealing.any_key,
    "admit_everyone" => config.admission,
    "channels" => config.channels,
    "max_datagram" => config.tuning.max_datagram,
    "max_bundle" => config.tuning.max_bundle,
    "max_message" => config.limits.max_message,
    "send_queue" => config.limits.send_queue,
    "total_send_queue" => config.limits.total_send_queue,
    "receive_budget" => config.limits.receive_budget,
    "total_receive_budget" => config.limits.total_receive_budget,
    "max_unread" => config.limits.max_unread,
    "window" => config.tuning.window,
    "decompression_rate" => config.limits.decompression_rate,
    "coding_rate" => config.limits.coding_rate,
    "redundancy" => config.tuning.redundancy,
    "history" => config.history,
    "congestion_control" => config.tuning.congestion_control,
    "max_connections" => config.limits.max_connections,
    "handshake_rate" => config.limits.handshake_rate,
    "first_number" => config.tuning.first_number,
    "ack_delay_ms" => config.tuning.ack_delay,
    "keepalive_ms" => config.keepalive,
    "timeout_ms" => config.timeout,
    "connect_timeout_ms" => config.tuning.connect_timeout,
    "admission_timeout_ms" => config.tuning.admission_timeout,
};

const POWER_SETTINGS: &[(&str, Setter<power::Settings>)] = settings! {
    "power.good_ms" => good,
    "power.normal_ms" => normal,
    "power.saving_ms" => saving,
    "power.idle_ms" => idle,
    "power.min_awake_ms" => min_awake,
    "power.threshold" => threshold,
    "power.urgent_priority" => urgent_priority,
};

fn set<T>(settings: &[(&str, Setter<T>)], all: &mut T, name: &str, value: u64) -> Result {
    let Some((_, set)) = settings.iter().find(|(known, _)| *known == name) else {
        let names = Vec::from_iter(settings.iter().map(|(name, _)| *name)).join(", ");
        return Err(invalid(format_args!(
            "no setting is named {name:?}; choose from {names}"
        )));
    };
    set(all, value).ok_or_else(|| invalid(format_args!("{name} cannot be {value}")))
}

impl PgtpConfig {
    pub(super) unsafe fn or_default(config: *const Self) -> Result<Self> {
        let config = handle::optional(config, "config")?;
        Ok(config.cloned().unwrap_or_default())
    }

    fn set(&mut self, name: &str, value: u64) -> Result {
        match (name.starts_with("power."), &mut self.config.power) {
            (false, _) => set(SETTINGS, self, name, value),
            (true, Some(power)) => set(POWER_SETTINGS, power, name, value),
            (true, None) => Err(PgtpStatus::ErrorState.because("turn power saving on first")),
        }
    }
}

pub(super) unsafe fn compression(
    codec: *const c_char,
    model: *const PgtpModel,
) -> Result<Compression> {
    let spec: Spec = argument::text(codec, "codec")?.parse()?;
    Ok(match handle::optional(model, "model")? {
        Some(model) => Compression::model_at(trained_level(spec)?, &model.model),
        None => spec.into(),
    })
}

pub(super) unsafe fn tap(recorder: *const PgtpRecorder) -> Result<Option<Arc<dyn Tap>>> {
    Ok(PgtpRecorder::share(recorder)?.map(|recorder| recorder as _))
}

/// The defaults: sealed, not compressed, one channel, and the game is asked about each client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_new(config: *mut *mut PgtpConfig) -> PgtpStatus {
    handle::create(config, "config", || Ok(PgtpConfig::default()))
}

/// Changes a setting, such as "channels" or "timeout_ms". The error for an unknown name lists them.
/// Limits are checked when a host is made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_set(
    config: *mut PgtpConfig,
    name: *const c_char,
    value: u64,
) -> PgtpStatus {
    guard(|| handle::exclusive(config, "config")?.set(argument::text(name, "name")?, value))
}

/// Adds a codec such as "mix", after those already added. `model` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_compress(
    config: *mut PgtpConfig,
    codec: *const c_char,
    model: *const PgtpModel,
) -> PgtpStatus {
    guard(|| {
        let list = &mut handle::exclusive(config, "config")?.config.compression;
        list.push(compression(codec, model)?);
        Ok(())
    })
}

/// Lets the codec compress messages of this delivery and channel against earlier ones, which saves
/// most of the bytes. Call it at both ends. A message's size then shows whether it repeats an earlier
/// one, so use it for the game's state, and not where a player's text travels with a secret.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_history(
    config: *mut PgtpConfig,
    delivery: MaybeUninit<PgtpDelivery>,
    channel: u8,
) -> PgtpStatus {
    guard(|| {
        let history = &mut handle::exclusive(config, "config")?.config.history;
        *history = history.with(argument::choice(delivery, "delivery")?.on(channel)?);
        Ok(())
    })
}

/// Only ends that hold the same PgtpSecret connect. It needs sealing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_secret(
    config: *mut PgtpConfig,
    secret: *const c_char,
) -> PgtpStatus {
    guard(|| {
        let secret = argument::text(secret, "secret")?.parse()?;
        handle::exclusive(config, "config")?.config.shared_secret = Some(secret);
        Ok(())
    })
}

/// Records both directions' messages, except secret ones. Give each host a recorder of its own.
/// `recorder` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_record(
    config: *mut PgtpConfig,
    recorder: *const PgtpRecorder,
) -> PgtpStatus {
    guard(|| {
        handle::exclusive(config, "config")?.config.tap = tap(recorder)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_config_free(config: *mut PgtpConfig) {
    handle::free(config);
}
