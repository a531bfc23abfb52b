//! A set of recent packet numbers.

/// How far below the newest number the set reaches.
pub(super) const SPAN: u64 = u128::BITS as u64;

/// Packets are numbered from 1, and a new set holds 0.
#[derive(Clone, Copy)]
pub(super) struct Window {
    newest: u64,
    /// Bit `n` is for the number `newest - n`.
    held: u128,
}

impl Window {
    pub(super) fn new() -> Self {
        Self { newest: 0, held: 1 }
    }

    pub(super) fn newest(self) -> u64 {
        self.newest
    }

    /// Which of the eight numbers before the newest are held, nearest in the lowest bit.
    pub(super) fn earlier(self) -> u8 {
        (self.held >> 1) as u8
    }

    /// `None` if the number is too old to tell.
    pub(super) fn contains(self, number: u64) -> Option<bool> {
        match self.newest.checked_sub(number) {
            None => Some(false),
            Some(age) => (age < SPAN).then(|| self.held >> age & 1 == 1),
        }
    }

    /// The number must be one that [`contains`](Self::contains) can tell.
    pub(super) fn insert(&mut self, number: u64) {
        if let Some(step) = number.checked_sub(self.newest) {
            self.held = self.held.unbounded_shl(step.min(SPAN) as u32);
            self.newest = number;
        }
        self.held |= 1 << (self.newest - number);
    }
}
