//! Keeps truncated numbers unambiguous, while most take one byte.
//!
//! Each width divides its range into six steps. A sender uses a width only while it is at most
//! one step past what was acknowledged, so the receiver looks one step ahead. It looks five steps
//! behind, and refuses the width in a datagram that four steps may have overtaken. On a sealed
//! connection the datagram counter shows that exactly. On a plain one, a clock stands in for it.

use crate::transport::path::Path;
use crate::transport::time::{SECOND, Time};
use crate::transport::wire::{Number, Truncated, Width};

/// On a plain connection, no datagram is taken to arrive this long after one that was sent later.
const MAX_REORDERING: Time = 30 * SECOND;

/// Where a received datagram stands among the others.
#[derive(Clone, Copy)]
pub(crate) enum Stamp {
    Sealed { counter: u64, highest: u64 },
    Plain { now: Time },
}

/// What the connection lends to its outbox for one datagram's acknowledgements.
pub(crate) struct Acking<'a> {
    pub now: Time,
    pub stamp: Stamp,
    pub path: &'a mut Path,
    /// A datagram counter that the peer is known to have passed.
    pub confirmed: &'a mut u64,
}

/// For each narrow width, the stamp that a datagram needs because of each of the last four steps.
struct Horizon {
    marks: [[u64; 4]; 2],
    reordering: Time,
}

impl Horizon {
    fn new(reordering: Time) -> Self {
        Self {
            marks: [[0; 4]; 2],
            reordering,
        }
    }

    #[inline]
    fn advance(&mut self, from: u64, to: u64, stamp: Stamp) {
        if from / Width::Short.step() == to / Width::Short.step() {
            return;
        }
        let mark = match stamp {
            Stamp::Sealed { highest, .. } => highest,
            Stamp::Plain { now } => now + self.reordering,
        };
        for (marks, width) in self.marks.iter_mut().zip([Width::Short, Width::Medium]) {
            for step in (from / width.step() + 1..=to / width.step()).take(4) {
                marks[step as usize % 4] = mark;
            }
        }
    }

    #[inline]
    fn admits(&self, width: Width, reference: u64, stamp: Stamp) -> bool {
        let oldest =
            |marks: &[u64; 4], width: Width| marks[(reference / width.step() + 1) as usize % 4];
        let mark = match width {
            Width::Short => oldest(&self.marks[0], Width::Short),
            Width::Medium => oldest(&self.marks[1], Width::Medium),
            Width::Long => 0,
        };
        let (Stamp::Sealed { counter: at, .. } | Stamp::Plain { now: at }) = stamp;
        at >= mark
    }
}

/// The sender's end of a series of numbers.
pub(super) struct Issued {
    /// The next number to be used.
    pub next: u64,
    /// The highest acknowledgement so far.
    pub base: u64,
    acks: Horizon,
    /// On a plain connection, a stricter copy of the receiver's horizon.
    pace: Option<Box<Horizon>>,
    /// A number, and a datagram counter that the peer has passed once it acknowledges it.
    witness: Option<(u64, u64)>,
}

impl Issued {
    pub fn new(first: u64, sealed: bool) -> Self {
        let pace = (!sealed).then(|| Box::new(Horizon::new(MAX_REORDERING + MAX_REORDERING / 4)));
        Self {
            next: first,
            base: first,
            acks: Horizon::new(MAX_REORDERING),
            pace,
            witness: None,
        }
    }

    /// Takes the next number, for the datagram with this counter or a later one.
    #[inline(always)]
    pub fn issue(&mut self, now: Time, counter: u64) -> Number {
        let number = Number {
            value: self.next,
            width: self.width(now),
        };
        self.next += 1;
        self.witness.get_or_insert((number.value, counter));
        if let Some(pace) = &mut self.pace {
            pace.advance(number.value, self.next, Stamp::Plain { now });
        }
        number
    }

    /// The narrowest width that is safe for any number from `base` to `next`.
    #[inline]
    pub fn width(&self, now: Time) -> Width {
        let mut width = Width::spanning(self.next - self.base, 1);
        if let Some(pace) = &self.pace {
            while !pace.admits(width, self.next, Stamp::Plain { now }) {
                width = if width == Width::Short {
                    Width::Medium
                } else {
                    Width::Long
                };
            }
        }
        width
    }

    /// Expands an acknowledgement and moves `base` up to it.
    pub fn acknowledge(&mut self, ack: Truncated, acking: &mut Acking) -> Option<u64> {
        let (value, stamp) = (ack.expand(self.base, 4), acking.stamp);
        if value > self.next || !self.acks.admits(ack.width, self.base, stamp) {
            return None;
        }
        if value > self.base {
            self.acks.advance(self.base, value, stamp);
            self.base = value;
            if let Some((_, counter)) = self.witness.take_if(|(number, _)| *number < value) {
                *acking.confirmed = counter.max(*acking.confirmed);
            }
        }
        Some(value)
    }
}

/// The receiver's end of a series of numbers.
pub(super) struct Expected {
    /// What an acknowledgement would say now.
    pub next: u64,
    horizon: Horizon,
    /// The sender's `base` is at least this.
    floor: u64,
    /// The width that the sender last used. It knows best what it will accept.
    width: Width,
}

impl Expected {
    pub fn new(first: u64) -> Self {
        Self {
            next: first,
            horizon: Horizon::new(MAX_REORDERING),
            floor: first,
            width: Width::Short,
        }
    }

    #[inline(always)]
    pub fn expand(&mut self, number: Truncated, stamp: Stamp) -> Option<u64> {
        if !self.horizon.admits(number.width, self.next, stamp) {
            return None;
        }
        let value = number.expand(self.next, 5);
        self.floor = self
            .floor
            .max((value + 1).saturating_sub(number.width.step()));
        self.width = number.width;
        Some(value)
    }

    #[inline]
    pub fn advance(&mut self, to: u64, stamp: Stamp) {
        self.horizon.advance(self.next, to, stamp);
        self.next = to;
    }

    pub fn ack(&self) -> Number {
        let width = Width::spanning(self.next.saturating_sub(self.floor), 2);
        Number {
            value: self.next,
            width: width.max(self.width),
        }
    }
}
