//! One connection on a virtual clock, whose client has a radio that really goes off.

use std::time::Duration;

use super::Scheme;
use super::report::{Arrival, Outcome};
use super::scheme::Step;
use super::setup::{Client, Settings};
use crate::measure::replay::network::Network;
use crate::measure::replay::simulated::{Simulated, arriving_at};
use crate::measure::replay::{DRAIN_TIMEOUT, DeliveryTracker, Error, Message, Script, TICK};
use crate::power::Meter;
use crate::sim::{CLIENT, SERVER, Side};
use crate::transport::{self, Event};

pub(super) struct Simulation<'a> {
    script: &'a Script,
    settings: &'a Settings,
    client: &'a Client<'a>,
    /// Only its endpoints and links are used: its own loop knows of no radio.
    ends: Simulated,
    /// From when they were connected.
    now: Duration,
    asleep_since: Option<Duration>,
    usable_from: Duration,
    meter: Meter,
    tracker: DeliveryTracker<'a>,
    outcome: Outcome,
    datagram: Vec<u8>,
}

impl<'a> Simulation<'a> {
    /// Runs one scheme on one connection.
    pub fn run(
        script: &'a Script,
        settings: &'a Settings,
        scheme: Scheme,
        client: &'a Client<'a>,
    ) -> Result<Outcome, Error> {
        let replay = &settings.replay;
        let mut ends = replay.ends();
        ends.0.power = scheme.is_pgtp().then(|| settings.power.clone());
        if scheme == Scheme::PgtpUnbundled {
            ends.0.tuning.max_bundle = 1;
        }
        let simulation = Self {
            script,
            settings,
            client,
            ends: Simulated::open(client.index, replay, &ends)?,
            now: Duration::ZERO,
            asleep_since: None,
            usable_from: Duration::ZERO,
            meter: Meter::new(settings.power.radio),
            tracker: replay.tracker(),
            outcome: Outcome::default(),
            datagram: Vec::new(),
        };
        simulation.play(scheme)
    }

    /// Energy counts until the last message is sent, and latency until it has arrived.
    fn play(mut self, scheme: Scheme) -> Result<Outcome, Error> {
        for (time, step) in scheme.steps(self.client, self.settings) {
            if time > self.now {
                self.run_until(time)?;
            }
            self.follow(time, step)?;
        }
        self.run_until(self.client.play.length)?;
        let mut meter = self.meter;
        let last_sleep = self.asleep_since.map(|since| self.now - since);
        let radio = &self.settings.power.radio;
        if let Some(length) = last_sleep.filter(|&length| length > radio.break_even()) {
            meter.sleep(length);
        }
        self.outcome.energy = meter.energy(self.now);
        let give_up = self.now + DRAIN_TIMEOUT;
        while self.ends.sending() > 0 && self.now < give_up {
            self.run_until(self.now + 10 * TICK)?;
        }
        self.run_until(self.now + self.settings.replay.crossing())?;
        Ok(self.outcome)
    }

    fn follow(&mut self, time: Duration, step: Step) -> Result<(), Error> {
        let (now, client) = (self.ends.opened + self.now, &mut self.ends.pair.client);
        match step {
            Step::State(state) => client.report_state(now, state),
            Step::Action(action) => client.report_action(now, action),
            Step::Inputs(count) => client.report_inputs(now, count),
            Step::Sleep => self.sleep(),
            Step::Wake => self.wake(),
            Step::Send(message) => self.send(time, message)?,
        }
        Ok(())
    }

    fn send(&mut self, due: Duration, message: &Message) -> Result<(), Error> {
        let ((side, peer), replay) = (self.ends.sender(message), &self.settings.replay);
        let data = self.script.payload(message);
        let options = replay.options(replay.delivery);
        (self.tracker).sent((0, message.direction, replay.delivery), due, data);
        loop {
            let now = self.ends.opened + self.now;
            match self.ends.pair.endpoint(side).send(now, peer, data, options) {
                Err(transport::Error::QueueFull) => self.run_until(self.now + TICK)?,
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    fn sleep(&mut self) {
        self.asleep_since.get_or_insert(self.now);
    }

    fn wake(&mut self) {
        if let Some(since) = self.asleep_since.take() {
            self.meter.sleep(self.now - since);
            self.outcome.sleeps.push(since..self.now);
            self.usable_from = self.now + self.settings.power.radio.switch;
        }
    }

    /// Says whether a datagram gets through the radio.
    fn pass_radio(&mut self, length: usize) -> bool {
        let is_on = self.asleep_since.is_none() && self.usable_from <= self.now;
        if is_on {
            self.meter.datagram(length);
            self.outcome.datagrams += 1;
        } else {
            self.outcome.missed += 1;
        }
        is_on
    }

    /// What is due at `until` itself is left for later, so that the game has its turn first.
    fn run_until(&mut self, until: Duration) -> Result<(), Error> {
        loop {
            self.service()?;
            let pair = &self.ends.pair;
            let arrivals = [pair.down.next_arrival(), pair.up.next_arrival()];
            let timers = [pair.server.next_timeout(), pair.client.next_timeout()];
            let next = arrivals.into_iter().chain(timers).flatten().min();
            let next = next.map_or(until, |next| next.saturating_sub(self.ends.opened));
            self.now = self.now.max(next.min(until));
            if next >= until {
                return Ok(());
            }
        }
    }

    fn service(&mut self) -> Result<(), Error> {
        let now = self.ends.opened + self.now;
        while let Some(datagram) = self.ends.pair.up.receive(now) {
            self.ends
                .pair
                .server
                .handle_datagram(now, CLIENT, &datagram);
        }
        while let Some(datagram) = self.ends.pair.down.receive(now) {
            if self.pass_radio(datagram.len()) {
                self.ends
                    .pair
                    .client
                    .handle_datagram(now, SERVER, &datagram);
            }
        }
        self.transmit(Side::Server)?;
        self.transmit(Side::Client)
    }

    fn transmit(&mut self, side: Side) -> Result<(), Error> {
        let now = self.ends.opened + self.now;
        loop {
            let to = self
                .ends
                .pair
                .endpoint(side)
                .poll_transmit(now, &mut self.datagram);
            while let Some(event) = self.ends.pair.endpoint(side).poll_event() {
                self.handle(side, event)?;
            }
            let length = self.datagram.len();
            let link = match side {
                _ if to.is_none() => return Ok(()),
                Side::Server => &mut self.ends.pair.down,
                Side::Client if self.pass_radio(length) => &mut self.ends.pair.up,
                Side::Client => continue,
            };
            link.send(now, length, self.datagram.clone());
        }
    }

    fn handle(&mut self, side: Side, event: Event) -> Result<(), Error> {
        let direction = arriving_at(side);
        let lane = (0, direction, self.settings.replay.delivery);
        match event {
            Event::Radio { sleep_until: None } => self.wake(),
            Event::Radio { .. } => self.sleep(),
            Event::Message { data, .. } => match self.tracker.claim(lane, self.now, &data) {
                Some(sent) => self.outcome.arrivals.push(Arrival {
                    direction,
                    sent,
                    latency: self.now - sent,
                }),
                None => self.outcome.corrupt += 1,
            },
            Event::Closed { closed, .. } => return Err(Error::Broken(closed.reason)),
            _ => {}
        }
        Ok(())
    }
}
