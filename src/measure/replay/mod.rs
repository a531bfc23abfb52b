//! Sends a capture's messages through PGTP at their recorded times, and checks every delivery.

mod loopback;
pub(super) mod network;
mod report;
mod script;
mod settings;
pub(super) mod simulated;
mod tracker;

use std::time::Duration;

use self::network::Network;
pub use self::report::{Error, Latency, Report};
pub use self::script::{Message, Script};
pub use self::settings::Settings;
pub(super) use self::settings::{DRAIN_TIMEOUT, TICK};
pub use self::tracker::DeliveryTracker;
use crate::transport::{self, Event, FixedKeys};

/// Replays the script. `progress` is told what share is done.
pub fn run(
    script: &Script,
    settings: &Settings,
    mut progress: impl FnMut(f64),
) -> Result<Report, Error> {
    let mut settings = settings.clone();
    settings.config.channels = settings.config.channels.max(script.channels());
    let settings = &settings;
    let mut player = Player {
        script,
        settings,
        tracker: settings.tracker(),
        progress: &mut progress,
    };
    if settings.sockets {
        let mut network = loopback::Loopback::open(script.connections(), settings)?;
        let messages = Vec::from_iter(script.messages());
        player.play(&mut network, &messages, Duration::ZERO)?;
    } else {
        let (ends, mut keys) = (settings.ends(), FixedKeys::default());
        for (index, messages) in script.by_connection().into_iter().enumerate() {
            let start = messages.first().map_or(Duration::ZERO, |it| it.time);
            let mut network = keys.run(|| simulated::Simulated::open(index, settings, &ends))?;
            player.play(&mut network, &messages, start)?;
        }
    }
    Ok(player.tracker.report())
}

struct Player<'a> {
    script: &'a Script,
    settings: &'a Settings,
    tracker: DeliveryTracker<'a>,
    progress: &'a mut dyn FnMut(f64),
}

impl Player<'_> {
    /// Plays messages whose times count from `start`.
    fn play(
        &mut self,
        network: &mut dyn Network,
        mut messages: &[&Message],
        start: Duration,
    ) -> Result<(), Error> {
        while let [message, rest @ ..] = messages {
            let due = message.time - start;
            if due > network.now() {
                let tick = due.as_nanos().next_multiple_of(TICK.as_nanos());
                self.run_until(network, Duration::from_nanos(tick as u64))?;
            }
            let data = self.script.payload(message);
            let delivery = message.delivery.unwrap_or(self.settings.delivery);
            match network.send(message, data, self.settings.options(delivery)) {
                Err(transport::Error::QueueFull) => self.run_for(network, TICK)?,
                outcome => {
                    outcome?;
                    let lane = (message.connection, message.direction, delivery);
                    let sent = self.tracker.sent(lane, due, data);
                    messages = rest;
                    if sent.is_multiple_of(64) {
                        (self.progress)(sent as f64 / self.script.messages().len() as f64);
                    }
                }
            }
        }
        self.finish(network)
    }

    fn run_for(&mut self, network: &mut dyn Network, span: Duration) -> Result<(), Error> {
        let until = network.now() + span;
        self.run_until(network, until)
    }

    fn run_until(&mut self, network: &mut dyn Network, until: Duration) -> Result<(), Error> {
        while let Some((connection, direction, event)) = network.next_event(until)? {
            match event {
                Event::Message { data, delivery, .. } => {
                    let lane = (connection, direction, delivery);
                    self.tracker.delivered(lane, network.now(), &data);
                }
                Event::Closed { closed, .. } => return Err(Error::Broken(closed.reason)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Runs until everything is acknowledged, and the path is empty.
    fn finish(&mut self, network: &mut dyn Network) -> Result<(), Error> {
        let (mut least, mut since) = (u64::MAX, network.now());
        while least > 0 && network.now() < since + DRAIN_TIMEOUT {
            self.run_for(network, 10 * TICK)?;
            let left = network.sending();
            if left < least {
                (least, since) = (left, network.now());
            }
        }
        self.run_for(network, self.settings.crossing())?;
        self.tracker.close(&network.stats());
        Ok(())
    }
}
