//! Reads the inside of a model file, and checks every setting in it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::content::{Content, hash};
use super::{Expected, ModelError, ModelHash};
use crate::codec::Direction;
use crate::codec::mix::datagram;
use crate::codec::mix::fast::{FastParams, FastProfile, Masks, Starts};
use crate::codec::mix::feature::{Context, ContextSet, Feature};
use crate::codec::mix::form::Packing;
use crate::codec::mix::history::HistoryShape;
use crate::codec::mix::profile::{Params, Profile, Shortcuts};
use crate::codec::mix::profiles::Profiles;
use crate::codec::mix::variant::Variant;
use crate::codec::mix::weights::{Guess, Guesses, Prior, Slot, TableShape};
use crate::common::Cursor;

const LARGEST_HISTORY: HistoryShape = HistoryShape {
    format_1: false,
    ring_bits: 20,
    note_bits: 18,
    index_bits: 18,
    order: 8,
};
const LARGEST_OF_FORMAT_1: HistoryShape = HistoryShape {
    format_1: true,
    ring_bits: 16,
    note_bits: 16,
    index_bits: 16,
    order: 8,
};
const LARGEST_TABLES: TableShape = TableShape {
    flag_bits: 22,
    slot_bits: 19,
};

impl Content {
    pub(super) fn read(version: u32, bytes: &[u8]) -> Result<(Self, ModelHash), ModelError> {
        let mut reader = Reader {
            cursor: Cursor(bytes),
            version: version as u8,
        };
        let length = reader.byte()?;
        let label = std::str::from_utf8(reader.take(length.into())?);
        let label = label
            .map_err(|_| ModelError::Corrupt("its label is not UTF-8"))?
            .to_owned();
        let keeps_secrets_out = !reader.is_format_1() && reader.flag()?;
        let expected = (0..reader.byte()?)
            .map(|_| reader.expected())
            .collect::<Result<_, _>>()?;
        let hash = hash(reader.cursor.0);
        let profiles = [reader.profiles()?, reader.profiles()?];
        match reader.cursor.0 {
            [] => Ok((
                Self {
                    label,
                    keeps_secrets_out,
                    expected,
                    profiles,
                },
                hash,
            )),
            _ => Err(ModelError::Corrupt("bytes follow its last table")),
        }
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    version: u8,
}

const CUT_SHORT: ModelError = ModelError::Corrupt("its tables end too early");
const OUT_OF_RANGE: ModelError = ModelError::Corrupt("one of its settings is out of range");

impl<'a> Reader<'a> {
    fn is_format_1(&self) -> bool {
        self.version == 1
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], ModelError> {
        self.cursor.take(length).or(Err(CUT_SHORT))
    }

    fn byte(&mut self) -> Result<u8, ModelError> {
        self.cursor.byte().or(Err(CUT_SHORT))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], ModelError> {
        self.cursor.array().or(Err(CUT_SHORT))
    }

    fn word(&mut self) -> Result<u32, ModelError> {
        self.array().map(u32::from_le_bytes)
    }

    fn within(&mut self, range: RangeInclusive<u8>) -> Result<u8, ModelError> {
        Some(self.byte()?)
            .filter(|byte| range.contains(byte))
            .ok_or(OUT_OF_RANGE)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> Result<T, ModelError> {
        choices
            .get(usize::from(self.byte()?))
            .copied()
            .ok_or(OUT_OF_RANGE)
    }

    fn flag(&mut self) -> Result<bool, ModelError> {
        self.one_of(&[false, true])
    }

    fn expected(&mut self) -> Result<Expected, ModelError> {
        let direction = self.one_of(&Direction::ALL)?;
        let (mode, level) = self.one_of(&Variant::ALL)?.mode_and_level();
        let matches = if self.is_format_1() { 0 } else { self.byte()? };
        let raw = Some(self.word()?)
            .filter(|&raw| raw > 0)
            .ok_or(OUT_OF_RANGE)?;
        Ok(Expected {
            direction,
            mode,
            level,
            raw,
            matches,
            trained: self.word()?,
            untrained: self.word()?,
        })
    }

    fn profiles(&mut self) -> Result<Profiles, ModelError> {
        if !self.is_format_1() {
            self.within(self.version..=self.version)?;
        }
        let mut mixing = Vec::<Arc<Profile>>::new();
        for variant in Variant::MIXING {
            mixing.push(match variant {
                Variant::AckedFast if self.is_format_1() => mixing[Variant::Acked.place()].clone(),
                _ => Arc::new(self.profile(variant)?),
            });
        }
        let mixing = mixing.try_into().expect("one for each variant");
        Ok(Profiles {
            mixing,
            fast: Arc::new(self.fast()?),
        })
    }

    fn fast(&mut self) -> Result<FastProfile, ModelError> {
        let (params, fallback) = (self.fast_params()?, self.fast_params()?);
        let entries = self.word()?;
        let starts = |_| {
            let lanes = self.array::<32>()?;
            let starts = Starts(std::array::from_fn(|lane| {
                i16::from_le_bytes(lanes.as_chunks().0[lane])
            }));
            Some(starts).filter(Starts::is_valid).ok_or(OUT_OF_RANGE)
        };
        let prior = (0..entries).map(starts).collect::<Result<_, _>>()?;
        Ok(FastProfile {
            format_1: self.is_format_1(),
            params,
            fallback,
            prior,
        })
    }

    fn fast_params(&mut self) -> Result<FastParams, ModelError> {
        let mut mask = || self.array().map(u64::from_le_bytes);
        let (own, prior) = (
            Masks {
                run: mask()?,
                literal: mask()?,
            },
            Masks {
                run: mask()?,
                literal: mask()?,
            },
        );
        Ok(FastParams {
            own,
            prior,
            relative: self.flag()?,
            rate_shift: self.within(1..=10)?,
        })
    }

    fn profile(&mut self, variant: Variant) -> Result<Profile, ModelError> {
        let (largest, largest_tables) = match variant {
            Variant::Datagram => (datagram::HISTORY, datagram::TABLES),
            _ if self.is_format_1() => (LARGEST_OF_FORMAT_1, LARGEST_TABLES),
            _ => (LARGEST_HISTORY, LARGEST_TABLES),
        };
        let ring_bits = self.within(if self.is_format_1() { 4 } else { 8 }..=largest.ring_bits)?;
        let note_bits = if self.is_format_1() {
            4..=largest.note_bits
        } else {
            8..=largest.note_bits.min(ring_bits)
        };
        let history = HistoryShape {
            format_1: self.is_format_1(),
            ring_bits,
            note_bits: self.within(note_bits)?,
            index_bits: self.within(4..=largest.index_bits)?,
            order: self.within(1..=LARGEST_HISTORY.order)?,
        };
        let (tables, prior) = (self.shape(largest_tables)?, self.shape(LARGEST_TABLES)?);
        let mut profile = Profile::new(self.params(variant, history, tables)?, self.prior(prior)?);
        if !self.is_format_1() && self.within(0..=u8::from(variant != Variant::Datagram))? == 1 {
            let others = [
                self.params(variant, history, tables)?,
                self.params(variant, history, tables)?,
            ];
            profile.others = Some(Arc::new(others.map(Profile::untrained)));
        }
        Ok(profile)
    }

    fn params(
        &mut self,
        variant: Variant,
        history: HistoryShape,
        tables: TableShape,
    ) -> Result<Params, ModelError> {
        let (packing, mut shortcuts) = match self.is_format_1() {
            true => (Packing::Bytes, [Shortcuts::NONE; 2]),
            false => (
                self.one_of(&Packing::ALL)?,
                [self.shortcuts()?, self.shortcuts()?],
            ),
        };
        let extra_bits = self.within(0..=3)?;
        if self.is_format_1() {
            let (trusted, alone) = (self.within(1..=255)?, self.within(1..=255)?);
            if variant == Variant::Acked {
                shortcuts = [Shortcuts {
                    learning_periods: [alone, trusted],
                    ..Shortcuts::NONE
                }; 2];
            }
        }
        let count = self.byte()?;
        let flag_count = match count {
            2 => 1,
            8 => 8,
            _ => return Err(OUT_OF_RANGE),
        };
        let flag_sets = (0..flag_count)
            .map(|_| self.set(false))
            .collect::<Result<_, _>>()?;
        let nibble_sets = (0..count)
            .map(|set| self.set(set % 2 == 1))
            .collect::<Result<_, _>>()?;
        Ok(Params {
            packing,
            shortcuts,
            has_lz: variant == Variant::AckedFast && self.version >= 3,
            history,
            tables,
            extra_bits,
            flag_sets,
            nibble_sets,
        })
    }

    fn shortcuts(&mut self) -> Result<Shortcuts, ModelError> {
        Ok(Shortcuts {
            shortest_run: self.within(1..=255)?,
            run_generations: self.within(1..=4)?,
            miss_generations: self.within(1..=5)?,
            noise: self.within(1..=255)?,
            noise_generations: self.within(1..=15)?,
            learning_periods: [self.within(1..=255)?, self.within(1..=255)?],
        })
    }

    fn shape(&mut self, largest: TableShape) -> Result<TableShape, ModelError> {
        Ok(TableShape {
            flag_bits: self.within(TableShape::SMALLEST.flag_bits..=largest.flag_bits)?,
            slot_bits: self.within(TableShape::SMALLEST.slot_bits..=largest.slot_bits)?,
        })
    }

    fn set(&mut self, has_bases: bool) -> Result<ContextSet, ModelError> {
        let (rate, untrained_rate) = (
            self.within(0..=ContextSet::MAX_RATE)?,
            self.within(0..=ContextSet::MAX_RATE)?,
        );
        let bases = match (has_bases, self.is_format_1()) {
            (false, _) => &Feature::ALL[..1],
            (true, true) => &Feature::ALL[..16],
            (true, false) => &Feature::ALL,
        };
        let mut context = || self.context(bases);
        Ok(ContextSet {
            rate,
            untrained_rate,
            contexts: [context()?, context()?, context()?, context()?],
        })
    }

    fn context(&mut self, bases: &[Feature]) -> Result<Context, ModelError> {
        let base = self.one_of(bases)?;
        let features = &Feature::ALL[..if self.is_format_1() { 25 } else { 32 }];
        let mut part = || Ok((self.one_of(features)?, self.byte()?));
        Ok(Context {
            parts: [part()?, part()?, part()?, part()?],
            base,
        })
    }

    fn prior(&mut self, shape: TableShape) -> Result<Prior, ModelError> {
        let flags = self
            .take(1 << shape.flag_bits)?
            .iter()
            .map(|&logit| logit as i8)
            .collect();
        let slots = self.take(16 << shape.slot_bits)?.as_chunks().0.iter();
        Ok(Prior {
            flags,
            slots: slots
                .map(|slot| Slot(slot.map(|logit| logit as i8)))
                .collect(),
            guesses: self.guesses()?,
        })
    }

    fn guesses(&mut self) -> Result<Option<Guesses>, ModelError> {
        let order = self.within(0..=7)?;
        if order == 0 {
            return Ok(None);
        }
        let bits = self.within(0..=LARGEST_TABLES.flag_bits)?;
        let entries = self.take(2 << bits)?.as_chunks().0.iter();
        Ok(Some(Guesses {
            order,
            entries: entries
                .map(|&[byte, strength]| Guess { byte, strength })
                .collect(),
        }))
    }
}
