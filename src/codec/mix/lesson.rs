//! What the kernel tells the trainer of each step that it takes.

use super::group::LANES;

/// One step of one group of contexts, with the places of its entries in the prior.
#[derive(Clone, Copy)]
pub(super) enum Lesson {
    /// The lessons that follow come from the byte at this offset, or from the packet's end.
    At(u32),
    Flag {
        places: [u32; LANES],
        /// How many of `places` are in use.
        lanes: u8,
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

/// Who hears the lessons: the trainer, or `()` for nobody and at no cost.
pub(super) trait Pupil {
    const LISTENS: bool;

    fn hear(&mut self, lesson: Lesson);

    #[inline(always)]
    fn at(&mut self, offset: usize) {
        self.hear(Lesson::At(offset as u32));
    }
}

impl Pupil for () {
    const LISTENS: bool = false;

    #[inline(always)]
    fn hear(&mut self, _: Lesson) {}
}

impl Pupil for &mut Vec<Lesson> {
    const LISTENS: bool = true;

    #[inline(always)]
    fn hear(&mut self, lesson: Lesson) {
        self.push(lesson);
    }
}
