use std::ops::Range;

use super::LZ_IS_BUILT;
use super::probe::Prober;
use super::replica::Replica;
use super::{header, raw};
use crate::codec::mix::analyzer::Analyzer;
use crate::codec::mix::form::{Extent, Form};
use crate::codec::mix::lz::LengthClass;
use crate::codec::mix::packet::{Engine, Pass};
use crate::codec::mix::profile::{Params, Profile};
use crate::codec::mix::range::RangeEncoder;
use crate::codec::mix::trace::Tracer;
use crate::codec::{Error, Mode};

/// The encoding end.
pub(in crate::codec::mix) struct Sender {
    replica: Replica,
    last_number: Option<u64>,
    /// The numbers passed over since the base of the base, which the decoder is known to have.
    holes: Vec<Range<u64>>,
    /// The highest number acknowledged and not yet committed.
    newest_ack: Option<u64>,
    /// Whether a packet with a base has been acknowledged.
    peer_expects_base: bool,
    prober: Prober,
    class: LengthClass,
    pub analyzer: Analyzer,
}

impl Sender {
    pub fn new(params: &Params) -> Self {
        Self {
            replica: Replica::new(params, false),
            last_number: None,
            holes: Vec::new(),
            newest_ack: None,
            peer_expects_base: false,
            prober: Prober::new(),
            class: LengthClass::default(),
            analyzer: Analyzer::with_history(),
        }
    }

    pub fn acknowledge(&mut self, number: u64) {
        let pending = self.replica.store.pending();
        if let Ok(place) = pending.binary_search_by_key(&number, |entry| entry.number) {
            pending[place].acknowledged = true;
            self.newest_ack = self.newest_ack.max(Some(number));
        }
    }

    /// Codes with `engine`, or with `datagram` while nothing has been acknowledged. Says whether the
    /// packet was coded, and not sent as it is.
    pub fn encode<'a>(
        &mut self,
        engine: Engine<'a>,
        datagram: &'a Profile,
        number: u64,
        packet: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        if Some(number) <= self.last_number {
            return Err(Error::NumberNotIncreasing(number));
        }
        self.last_number = Some(number);
        self.commit_acknowledged(&engine);

        let (start, profile) = (out.len(), engine.profile);
        let coded =
            if LZ_IS_BUILT && profile.params.has_lz && self.class.is_long_after(packet.len()) {
                self.encode_lz(profile, number, packet, out)
            } else {
                self.encode_mixed(engine, datagram, number, packet, out)?
            };
        self.prober.note(packet, out.len() - start, coded);
        Ok(coded)
    }

    /// What writes the header of the packet with this number.
    fn header<'a>(
        (number, base): (u64, Option<u64>),
        peer_expects_base: bool,
        holes: &'a [Range<u64>],
        params: &'a Params,
    ) -> impl Fn(&mut RangeEncoder, bool) + 'a {
        move |coder, is_lz| {
            header::mark(coder, base.is_some() && !peer_expects_base);
            if let Some(base) = base {
                header::lag(coder, number - base);
                header::write_holes(coder, base, holes);
            }
            header::is_lz(coder, params, is_lz);
        }
    }

    fn encode_lz(
        &mut self,
        profile: &Profile,
        number: u64,
        packet: &[u8],
        out: &mut Vec<u8>,
    ) -> bool {
        let (start, limit) = (out.len(), self.prober.limit(packet, false));
        let mut coder = RangeEncoder::new(out, raw::reserved(profile), limit);
        let numbers = (number, self.replica.base);
        Self::header(
            numbers,
            self.peer_expects_base,
            &self.holes,
            &profile.params,
        )(&mut coder, true);
        let coded = coder.finish_with(&[])
            && (self.replica).encode_lz(number, packet, limit - (out.len() - start), out);
        if !coded {
            out.truncate(start);
            raw::write(profile, number, packet, out);
        }
        coded
    }

    fn encode_mixed<'a>(
        &mut self,
        mut engine: Engine<'a>,
        datagram: &'a Profile,
        number: u64,
        packet: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        let (start, base, profile) = (out.len(), self.replica.base, engine.profile);
        let mut plan = self.analyzer.plan(profile, self.replica.stats(), packet);
        let is_bit_packed = self.analyzer.found_bit_packing();
        if base.is_none() {
            engine.profile = datagram;
            if engine.trace.is_trainer() {
                engine.trace = None;
            }
            plan.iter_mut()
                .for_each(|plan| plan.form.packing = datagram.params.packing);
        }
        let (mut coded, mut expected) = (false, 0);
        if let Some(plan) = &plan {
            let header = Self::header(
                (number, base),
                self.peer_expects_base,
                &self.holes,
                &profile.params,
            );
            let (chosen, prober) = (engine.profile, &mut self.prober);
            let begin = |coder: &mut RangeEncoder, form: Form, last| {
                header(coder, false);
                form.code(coder, chosen, Mode::Acked, last);
            };
            self.replica.code(datagram, number, base, |pass| {
                let (last, limit) = (pass.last_form(), prober.limit(packet, is_bit_packed));
                // What no header fits beside gets its chance as it is, which costs least.
                let most = if profile.is_format_1() || plan.form.has_tail() {
                    limit
                } else {
                    packet.len() + 1
                };
                let mut coder = RangeEncoder::new(out, raw::reserved(profile), most);
                begin(&mut coder, plan.form, last);
                let matcher = pass.matcher;
                expected = engine.encode(
                    Pass {
                        matcher: &mut *matcher,
                        ..pass
                    },
                    plan.form,
                    &mut coder,
                    plan.head,
                );
                coded = plan.form.finish(coder, plan.tail);
                let kept = coded
                    || !profile.is_format_1() && !plan.form.has_tail() && {
                        let mut coder = RangeEncoder::new(out, raw::reserved(profile), limit);
                        matcher.cursor.form.extent = Extent::Stored;
                        begin(&mut coder, matcher.cursor.form, last);
                        coder.finish_with(packet)
                    };
                Ok(kept.then_some(plan.head))
            })?;
        }
        if !coded && out.len() == start {
            raw::write(profile, number, packet, out);
        }
        if let Some(plan) = &plan {
            self.analyzer.note(plan, expected, out.len() - start);
        }
        Ok(coded)
    }

    fn commit_acknowledged(&mut self, engine: &Engine) {
        let newest = self.newest_ack.take();
        while self.replica.base < newest {
            let pending = self.replica.store.pending();
            let Some(place) = pending.iter().position(|entry| entry.acknowledged) else {
                return;
            };
            let entry = pending[place];
            let next = self.replica.base.map_or(0, |base| base + 1);
            if next < entry.number {
                self.holes.push(next..entry.number);
            }
            self.holes.retain(|hole| Some(hole.start) > entry.base());
            self.peer_expects_base |= entry.base().is_some();
            self.replica.commit(engine, place);
        }
    }
}
