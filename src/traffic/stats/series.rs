//! Cuts the packets of a flow or an aggregate into windows.

use std::fmt;
use std::time::Duration;

use super::{Settings, Window};
use crate::traffic::{Flow, HostAddress};

/// The most entries in a [`Series::history`].
const MAX_HISTORY: u64 = 60;

/// Which packets a series is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// All that a host sent.
    From(HostAddress),
    /// All that it got.
    To(HostAddress),
    /// One direction of one connection.
    Flow(Flow),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::From(host) => write!(f, "all from {host}"),
            Self::To(host) => write!(f, "all to {host}"),
            Self::Flow(it) => write!(f, "{} {} > {}", it.protocol, it.source, it.destination),
        }
    }
}

/// The figures of a flow or an aggregate.
#[derive(Clone, Debug)]
pub struct Series {
    /// What they are of.
    pub subject: Subject,
    /// All its packets, of which there is at least one.
    pub whole: Window,
    /// Its windows, with neighbours joined until at most 60 are left. It is kept for
    /// the aggregates and, where one has several flows, for its busiest. Otherwise it is empty.
    pub history: Vec<Window>,
    /// Whether its payloads look encrypted or already compressed.
    pub opaque: bool,
    /// Packets that came after one with a later time, and so were given a gap of 0.
    pub out_of_order: u64,
}

/// A series while the capture is read. Each window is visited, with its number, as it ends.
pub(super) struct Tracker {
    /// The packets that it will have.
    pub expected: u64,
    series: Series,
    size: u64,
    latest: Option<Duration>,
    open: Window,
    closed: u64,
    /// The windows in each entry of the history, if one is kept.
    joined: Option<u64>,
}

impl Tracker {
    pub fn new(subject: Subject, expected: u64, keeps_history: bool, settings: &Settings) -> Self {
        let size = settings.window.get();
        Self {
            expected,
            series: Series {
                subject,
                whole: Window::new(settings),
                history: Vec::new(),
                opaque: false,
                out_of_order: 0,
            },
            size,
            latest: None,
            open: Window::new(settings),
            closed: 0,
            joined: keeps_history.then_some(expected.div_ceil(size).div_ceil(MAX_HISTORY).max(1)),
        }
    }

    pub fn add(
        &mut self,
        time: Duration,
        length: usize,
        visit: impl FnMut(&Subject, u64, &Window),
    ) {
        let now = self.latest.map_or(time, |latest| latest.max(time));
        self.series.out_of_order += u64::from(now > time);
        let gap = self.latest.replace(now).map(|before| now - before);
        self.open.add(now, gap, length);
        if self.open.packets == self.size {
            self.close(visit);
        }
    }

    fn close(&mut self, mut visit: impl FnMut(&Subject, u64, &Window)) {
        visit(&self.series.subject, self.closed, &self.open);
        self.series.whole.append(&self.open);
        match (self.joined, self.series.history.last_mut()) {
            (Some(joined), Some(last)) if !self.closed.is_multiple_of(joined) => {
                last.append(&self.open);
            }
            (Some(_), _) => self.series.history.push(self.open.clone()),
            (None, _) => {}
        }
        self.closed += 1;
        self.open.clear();
    }

    /// Gives nothing if it had no packets.
    pub fn finish(
        mut self,
        opaque: bool,
        visit: impl FnMut(&Subject, u64, &Window),
    ) -> Option<Series> {
        if self.open.packets > 0 {
            self.close(visit);
        }
        self.series.opaque = opaque;
        (self.closed > 0).then_some(self.series)
    }
}
