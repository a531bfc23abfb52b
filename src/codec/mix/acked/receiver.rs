use std::ops::Range;

use super::replica::Replica;
use super::{header, raw};
use crate::codec::mix::form::{Extent, Form};
use crate::codec::mix::packet::Engine;
use crate::codec::mix::profile::{Params, Profile};
use crate::codec::mix::range::RangeDecoder;
use crate::codec::output::{capped, copy_raw};
use crate::codec::{Error, Mode};

/// The decoding end.
pub(in crate::codec::mix) struct Receiver {
    replica: Replica,
    /// The lowest number seen with a base. Every packet after it has one too.
    first_with_base: Option<u64>,
    holes: Vec<Range<u64>>,
}

impl Receiver {
    pub fn new(params: &Params) -> Self {
        Self {
            replica: Replica::new(params, true),
            first_with_base: None,
            holes: Vec::new(),
        }
    }

    pub fn decode<'a>(
        &mut self,
        engine: Engine<'a>,
        datagram: &'a Profile,
        number: u64,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        self.replica.replayed = 0;
        if let Some(result) = raw::read(engine.profile, number, input, out) {
            return result;
        }
        let mut coder = RangeDecoder::new(input, raw::reserved(engine.profile));
        let base = self.read_base(&mut coder, number)?;
        if let Some(base) = base {
            self.commit_up_to(&engine, base)?;
        }
        let length = if header::is_lz(&mut coder, &engine.profile.params, false) {
            (self.replica).decode_lz((number, base), coder.tail(), capped(out))?
        } else {
            self.decode_mixed(engine, datagram, (number, base), coder, out)?
        };
        if base.is_some() {
            self.first_with_base = Some(
                self.first_with_base
                    .map_or(number, |first| first.min(number)),
            );
        }
        Ok(length)
    }

    fn decode_mixed<'a>(
        &mut self,
        mut engine: Engine<'a>,
        datagram: &'a Profile,
        (number, base): (u64, Option<u64>),
        mut coder: RangeDecoder,
        out: &mut [u8],
    ) -> Result<usize, Error> {
        if base.is_none() {
            engine = engine.with_profile(datagram);
        }
        let mut length = 0;
        self.replica.code(datagram, number, base, |pass| {
            let form =
                Form::default().code(&mut coder, engine.profile, Mode::Acked, pass.last_form());
            if form.extent == Extent::Stored {
                length = copy_raw(coder.tail(), out)?;
                engine.follow(pass, form, &out[..length]);
                return Ok(Some(&out[..length]));
            }
            let head = engine.decode(pass, form, &mut coder, out)?;
            length = form.add_tail(&coder, head, out)?;
            Ok(Some(&out[..head]))
        })?;
        Ok(length)
    }

    pub fn replayed(&self) -> usize {
        self.replica.replayed
    }

    fn read_base(&mut self, coder: &mut RangeDecoder, number: u64) -> Result<Option<u64>, Error> {
        let marked = header::mark(coder, false);
        if !marked && self.first_with_base.is_none_or(|first| number < first) {
            return Ok(None);
        }
        let base = number.checked_sub(header::lag(coder, 1));
        let base = base.ok_or(Error::Corrupt("the packet refers to one before the first"))?;
        header::read_holes(coder, base, &mut self.holes)?;
        Ok(Some(base))
    }

    /// Commits every packet up to `base` that is not in a hole, or none if one is missing.
    fn commit_up_to(&mut self, engine: &Engine, base: u64) -> Result<(), Error> {
        if Some(base) <= self.replica.base {
            return Ok(());
        }
        let mut next = self.replica.base.map_or(0, |base| base + 1);
        let end = base + 1..base + 1;
        let numbers = self.holes.iter().chain([&end]).flat_map(move |hole| {
            let run = next..hole.start;
            next = next.max(hole.end);
            run
        });
        let mut held = self.replica.store.pending().iter();
        if !numbers
            .clone()
            .all(|number| held.any(|entry| entry.number == number))
        {
            return Err(Error::Corrupt(
                "the packet refers to one that never arrived",
            ));
        }
        for number in numbers {
            let pending = self.replica.store.pending();
            let place = pending.partition_point(|entry| entry.number < number);
            self.replica.commit(engine, place);
        }
        Ok(())
    }
}
