//! How to replay.

use std::time::Duration;

use super::DeliveryTracker;
use crate::sim::Conditions;
use crate::transport::{Admission, Config, Delivery, Identity, SecretKey, SendOptions, Trust};

/// The ends are serviced this often, so messages within it share datagrams.
pub(in crate::measure) const TICK: Duration = Duration::from_millis(1);
/// How long the last messages may go without any progress.
pub(in crate::measure) const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);

/// How to replay.
#[derive(Clone, Debug)]
pub struct Settings {
    /// For both ends.
    pub config: Config,
    /// For every message that names none.
    pub delivery: Delivery,
    /// For every message, if they are to expire.
    pub lifetime: Option<Duration>,
    /// Without sealing.
    pub plain: bool,
    /// The path, each way. Every connection has one of its own.
    pub conditions: Conditions,
    /// Decides the path's luck.
    pub seed: u64,
    /// Over real sockets on loopback, in real time, and not on a virtual clock.
    pub sockets: bool,
}

impl Settings {
    pub(in crate::measure) fn tracker<'a>(&self) -> DeliveryTracker<'a> {
        DeliveryTracker::new(self.lifetime.is_some(), self.conditions.delay)
    }

    /// By this time whatever is on the path has arrived.
    pub(in crate::measure) fn crossing(&self) -> Duration {
        let path = self.conditions;
        path.delay + path.jitter + path.queue + path.reordering_delay + 50 * TICK
    }

    pub(in crate::measure) fn options(&self, delivery: Delivery) -> SendOptions {
        let options = SendOptions::new(delivery);
        self.lifetime
            .map_or(options, |lifetime| options.lifetime(lifetime))
    }

    pub(in crate::measure) fn ends(&self) -> (Config, Identity, Trust) {
        let mut config = self.config.clone();
        config.admission = Admission::Everyone;
        config.tuning.first_number.get_or_insert(self.seed as u32);
        if self.plain {
            return (config, Identity::Plain, Trust::Plain);
        }
        let key = SecretKey::generate();
        (config, key.clone().into(), key.public().into())
    }
}
