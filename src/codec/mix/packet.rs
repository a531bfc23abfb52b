//! Codes one packet: its bytes, then an end mark.

use fearless_simd::Simd;

use super::analyzer::LONGEST_HEAD;
use super::cache;
use super::form::{Extent, Form, Packing};
use super::history::{LONGEST_RUN, Matcher};
use super::kernel::{Kernel, MOST_GROUPS};
use super::profile::Profile;
use super::range::{Coder, RAW, RangeDecoder, RangeEncoder};
use super::reading::{Bits, Bytes, Reading, Step};
use super::side::{Either, Payload};
use super::table::HAS_PREFETCH;
use super::trace::{Trace, Tracer};
use super::vectors::{Vectors, return_if_fast, with_vectors};
use super::weights::{Learning, Tables};
use crate::codec::output::capped;
use crate::codec::{Error, Mode};

/// What a mode codes with.
pub(super) struct Engine<'a> {
    pub vectors: Vectors,
    pub profile: &'a Profile,
    pub trace: Option<&'a mut Trace>,
}

/// The state that one packet is coded in.
pub(super) struct Pass<'a, 'history> {
    pub matcher: &'a mut Matcher<'history>,
    pub tables: Tables<'a>,
    pub learning: Learning,
    pub lag: u8,
}

impl Pass<'_, '_> {
    /// Gets the tables ready for a packet of about this length.
    fn warm(&mut self, length: usize) {
        if cache::is_cold(self.tables.waited, length) {
            self.matcher.warm(length);
            cache::warm(self.tables.flags, length, |&weight| weight as u8);
            cache::warm(self.tables.slots, length, |slot| slot.0[0] as u8);
        }
    }

    /// The form of the packet before.
    pub fn last_form(&self) -> Form {
        self.matcher.cursor.form
    }
}

impl Form {
    /// Codes this form, which only an encoder reads. Format 1 has only one.
    pub fn code(self, coder: &mut impl Coder, profile: &Profile, mode: Mode, last: Self) -> Self {
        if profile.is_format_1() {
            return last;
        }
        // The odds of a packet that is not stored, of one that is whole, and of the same packing.
        let [coded, whole, same] = match last.extent {
            Extent::Whole => [63488, 65408, 65408],
            Extent::Head => [63488, 4096, 65408],
            Extent::Stored => [24576, 61440, 57344],
        };
        let extent = if mode == Mode::Acked && !coder.bit(coded, self.extent != Extent::Stored) {
            Extent::Stored
        } else if coder.bit(whole, self.extent == Extent::Whole) {
            Extent::Whole
        } else {
            Extent::Head
        };
        // The packet before may have been coded with the `datagram` profile, in another packing.
        if profile.others.is_none() {
            let packing = profile.params.packing;
            return Self { packing, extent };
        }
        if coder.bit(same, self.packing == last.packing) {
            return Self { extent, ..last };
        }
        let after = |steps| Packing::ALL[(last.packing as usize + steps) % Packing::ALL.len()];
        let packing = after(if coder.bit(1 << 15, self.packing == after(1)) {
            1
        } else {
            2
        });
        Self { packing, extent }
    }
}

/// The bytes that were clearly expected reach no further than a gap of this many.
const GAP: usize = 8;

/// What coding a packet showed.
#[derive(Clone, Copy)]
struct Coded {
    length: usize,
    /// How far from the start the bytes that were clearly expected reach, until that is past any head.
    expected: usize,
}

impl<'a> Engine<'a> {
    /// The same machine with another profile, which is not traced.
    pub fn with_profile(&self, profile: &'a Profile) -> Self {
        Self {
            vectors: self.vectors,
            profile,
            trace: None,
        }
    }

    /// Returns how far from the start the bytes that were clearly expected reach.
    pub fn encode(
        &mut self,
        mut pass: Pass,
        form: Form,
        coder: &mut RangeEncoder,
        packet: &[u8],
    ) -> usize {
        let is_cold = cache::is_cold(pass.tables.waited, packet.len());
        if HAS_PREFETCH && is_cold && packet.len() <= cache::LONGEST_REHEARSED {
            self.rehearse(&mut pass, form, packet);
        } else {
            pass.warm(packet.len());
        }
        let trace = self.trace.as_deref_mut();
        let coded = code(self.vectors, self.profile, trace, pass, form, coder, packet);
        coded.expect("an encoder has no cap").expected
    }

    fn rehearse(&self, pass: &mut Pass, form: Form, packet: &[u8]) {
        pass.matcher.warm(packet.len());
        pass.matcher.dry_run(|matcher| {
            let tables = Tables {
                flags: pass.tables.flags,
                slots: pass.tables.slots,
                stats: pass.tables.stats,
                waited: 0,
            };
            let rehearsal = Pass {
                matcher,
                tables,
                learning: Learning::Rehearsal,
                lag: pass.lag,
            };
            self.follow(rehearsal, form, packet);
        });
    }

    /// Goes through a packet as its encoder did, and writes nothing.
    pub fn follow(&self, pass: Pass, form: Form, packet: &[u8]) {
        let nowhere = &mut Vec::new();
        self.with_profile(self.profile).encode(
            pass,
            form,
            &mut RangeEncoder::new(nowhere, RAW, 0),
            packet,
        );
    }

    pub fn decode(
        &self,
        mut pass: Pass,
        form: Form,
        coder: &mut RangeDecoder,
        out: &mut [u8],
    ) -> Result<usize, Error> {
        // A byte of input takes about as many steps as four of a packet.
        pass.warm(4 * coder.input_length());
        let out = capped(out);
        let coded = code(
            self.vectors,
            self.profile,
            None,
            pass,
            form,
            coder,
            &mut *out,
        );
        Ok(coded.ok_or(Error::OverCap(out.len()))?.length)
    }
}

/// Chooses the copy of [`steps`]. Each copy costs some 15 kB and seconds of compile time, so only the
/// usual cases have one for each direction. All others share one that asks at every step.
fn code<'a, 'b: 'a, C: Coder, T: Payload + Into<Either<&'a [u8], &'a mut [u8]>>>(
    vectors: Vectors,
    profile: &Profile,
    trace: Option<&mut Trace>,
    pass: Pass,
    form: Form,
    coder: &'a mut C,
    payload: T,
) -> Option<Coded>
where
    &'a mut C: Into<Either<&'a mut RangeEncoder<'b>, &'a mut RangeDecoder<'b>>>,
{
    let profile = profile.packed(form.packing);
    pass.matcher.cursor.form = form;
    if trace.is_none() && !profile.is_format_1() && profile.nibble_groups.len() == 1 {
        match form.packing {
            Packing::Bytes => {
                return_if_fast!(vectors, simd => steps::<_, Bytes<_>, 1>(simd, profile, (), pass, coder, payload))
            }
            _ => {
                return_if_fast!(vectors, simd => steps::<_, Bits<_>, 1>(simd, profile, (), pass, coder, payload))
            }
        }
    }
    code_any(
        vectors,
        profile,
        trace,
        pass,
        &mut coder.into(),
        payload.into(),
    )
}

fn code_any(
    vectors: Vectors,
    profile: &Profile,
    trace: Option<&mut Trace>,
    pass: Pass,
    coder: &mut Either<&mut RangeEncoder, &mut RangeDecoder>,
    payload: Either<&[u8], &mut [u8]>,
) -> Option<Coded> {
    #[cfg(pgtp_compact)]
    let (_, trace) = (trace, ());
    match pass.last_form().packing {
        // Only format 1 comes here then.
        _ if cfg!(pgtp_small) => {
            with_vectors!(vectors, simd => steps::<_, Bytes<_>, 2>(simd, profile, (), pass, coder, payload))
        }
        Packing::Bytes => {
            with_vectors!(vectors, simd => steps::<_, Bytes<_>, MOST_GROUPS>(simd, profile, trace, pass, coder, payload))
        }
        _ => {
            with_vectors!(vectors, simd => steps::<_, Bits<_>, MOST_GROUPS>(simd, profile, trace, pass, coder, payload))
        }
    }
}

#[inline(always)]
fn steps<S: Simd, R: Reading<S>, const GROUPS: usize>(
    simd: S,
    profile: &Profile,
    tracer: impl Tracer,
    pass: Pass,
    coder: &mut impl Coder,
    mut payload: impl Payload,
) -> Option<Coded> {
    let Pass {
        matcher,
        mut tables,
        learning,
        lag,
    } = pass;
    // So that a decoder's copy has no code for it.
    let learning = match learning {
        Learning::Rehearsal if !payload.may_encode() => Learning::Nothing,
        learning => learning,
    };
    let mut kernel = Kernel::<S, _, GROUPS>::new(
        simd,
        profile,
        &mut tables,
        (learning, matcher.has_long_packets),
        tracer,
    );
    let (mut length, mut expected) = (0, 0);
    kernel.tracer.record_cost(0, || coder.bits());
    matcher.locally(
        #[inline(always)]
        |matcher| {
            let start = matcher.cursor.position;
            let mut reading = R::start(&kernel, matcher, profile, lag);
            loop {
                matcher.save(LONGEST_RUN);
                let step = reading.step(matcher, &mut kernel, coder, &mut payload, length)?;
                let Step::Coded(bytes, was_expected) = step else {
                    matcher.cursor.previous_packet = start;
                    return Some(());
                };
                kernel.tracer.record_cost(bytes, || coder.bits());
                if payload.may_encode() && length < LONGEST_HEAD + GAP {
                    let reaches = was_expected & (length < expected + GAP);
                    expected = std::hint::select_unpredictable(reaches, length + bytes, expected);
                }
                length += bytes;
            }
        },
    )?;
    let stats = kernel.finish(length);
    if learning > Learning::Nothing {
        *tables.stats = stats;
    }
    Some(Coded { length, expected })
}
