//! Probes the path, and gives each answer to all that learn from it.

use super::prober::{Probe, Prober};
use crate::transport::Config;
use crate::transport::framing::Framer;
use crate::transport::path::Path;
use crate::transport::path::mtu::Mtu;
use crate::transport::rate::Rate;
use crate::transport::time::{MILLISECOND, Time, nanos};
use crate::transport::wire::{Echo, Parameters};

pub(super) struct PathMonitor {
    pub estimate: Path,
    pub rate: Rate,
    pub mtu: Mtu,
    pub prober: Prober,
}

impl PathMonitor {
    pub fn new(config: &Config, peer: Parameters) -> Self {
        let estimate = Path::new(Time::from(peer.ack_delay_ms) * MILLISECOND);
        let size = peer.max_datagram.into();
        Self {
            rate: Rate::new(config.tuning.congestion_control, size, &estimate),
            mtu: Mtu::new(size),
            prober: Prober::new(nanos(config.keepalive)),
            estimate,
        }
    }

    /// Starts to measure afresh.
    pub fn change_route(&mut self) {
        self.estimate.change_route();
        self.mtu.change_route();
        self.restart();
    }

    fn restart(&mut self) {
        self.rate.restart(self.mtu.size, &self.estimate);
        self.prober.restart();
    }

    /// Notes a probe that is to be the next datagram. Gives its id, and whether it asks for detail.
    pub fn launch_probe(&mut self, now: Time, framer: &Framer) -> (u8, bool) {
        let longest = self.mtu.probe();
        let mark = self.rate.probe(now, framer.sent() + 1, &self.estimate);
        let probe = Probe {
            counter: framer.counter,
            mark,
            longest,
        };
        let id = (self.prober).launch(now, probe, |failures| self.estimate.probe_timeout(failures));
        (id, longest.is_some() || self.rate.wants_detail(now))
    }

    /// If the answer is to an open probe, gives that one's counter.
    pub fn on_answer(&mut self, now: Time, id: u8, echo: Echo) -> Option<u64> {
        let probe = self.prober.on_answer(now, id)?;
        let mark = probe.mark;
        let sample = (now - mark.at).saturating_sub(echo.held_micros.saturating_mul(1000));
        self.estimate.probed(now, sample);
        self.estimate.report(mark.datagrams, echo.received);
        self.rate.report(now, mark, sample, &echo, &self.estimate);
        let size = self.mtu.size;
        if let (Some(longest), Some(detail)) = (probe.longest, echo.detail) {
            self.mtu
                .report(now, mark.at, longest, detail.longest.into());
        }
        if self.mtu.size != size {
            self.rate.set_datagram_length(self.mtu.size);
        }
        // What was lost was too long, and says nothing of the path's rate.
        if self.mtu.size < size {
            self.restart();
        }
        Some(probe.counter)
    }
}
