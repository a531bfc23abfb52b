//! What the kernel tells the trainer of each step that it takes.

use super::group::LANES;

/// One step of one group of contexts, with the places of its entries in the prior.
#[derive(Clone, Copy)]
pub(super) enum Lesson {
    /// The lessons that follow come from the packet's next byte, or from its end.
    NextByte,
    Flag {
        places: [u32; LANES],
        /// The flag minus its probability, out of 65536.
        error: i32,
    },
    Nibble {
        places: [u32; LANES],
        /// Lane `i` of a slot stands for the nibble `i + turn`.
        turns: [u8; LANES],
        /// One-hot minus the probabilities, out of 256.
        gradient: [i16; 16],
    },
}
