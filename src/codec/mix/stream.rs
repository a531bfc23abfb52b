//! `stream` mode: history and tables take in every packet.

use super::analyzer::Analyzer;
use super::form::{Form, Packing};
use super::group::scramble;
use super::history::History;
use super::packet::{Engine, Pass};
use super::profile::{Params, Profile};
use super::range::{RAW, RangeDecoder, RangeEncoder};
use super::weights::{Learning, Stats, Weights};
use crate::codec::output::copy_raw;
use crate::codec::{Error, Mode};

/// The first byte of a raw packet that both ends learn from, plus its packing. Since format 2 they learn
/// nothing from one that starts with [`RAW`].
fn learned_raw(profile: &Profile) -> u8 {
    if profile.is_format_1() {
        RAW
    } else {
        RAW - Packing::ALL.len() as u8
    }
}

/// Either end of a stream.
pub(super) struct Stream {
    history: History,
    weights: Weights,
    pub analyzer: Analyzer,
}

impl Stream {
    pub fn new(params: &Params) -> Self {
        Self {
            history: History::new(params.history, params.packing),
            weights: Weights::new(params.tables),
            analyzer: Analyzer::with_history(),
        }
    }

    /// `profile` is that of the packet's packing.
    fn pass<T>(&mut self, profile: &Profile, work: impl FnOnce(Pass) -> T) -> T {
        self.weights
            .resize(profile.params.tables.scaled(self.history.scale()));
        let stats = self.weights.stats();
        let period = profile.learning_period(stats, self.history.has_long_packets());
        let is_due = period == 1
            || stats.learned < Stats::WARM
            || scramble(stats.learned as usize).is_multiple_of(period);
        let learning = if is_due {
            Learning::All
        } else {
            Learning::Flags
        };
        let tables = self.weights.tables();
        self.history.extend(|matcher| {
            work(Pass {
                matcher,
                tables,
                learning,
                lag: 0,
            })
        })
    }

    /// Says whether the packet was coded, and not sent as it is.
    pub fn encode(&mut self, mut engine: Engine, packet: &[u8], out: &mut Vec<u8>) -> bool {
        let (profile, start) = (engine.profile, out.len());
        let Some(plan) = self.analyzer.plan(profile, self.weights.stats(), packet) else {
            write_raw(RAW, packet, out);
            return false;
        };
        // A head is learned alone, so it cannot go raw with its tail. It is tried in a dry run.
        let mut code = |pass: Pass, out: &mut Vec<u8>| {
            let mut coder = RangeEncoder::new(out, learned_raw(profile), packet.len() + 1);
            plan.form
                .code(&mut coder, profile, Mode::Stream, pass.last_form());
            let expected = engine.encode(pass, plan.form, &mut coder, plan.head);
            (plan.form.finish(coder, plan.tail), expected)
        };
        let (coded, expected) = if plan.form.has_tail() {
            let tables = self.weights.tables();
            let tried = self.history.dry_run(|matcher| {
                code(
                    Pass {
                        matcher,
                        tables,
                        learning: Learning::Nothing,
                        lag: 0,
                    },
                    out,
                )
            });
            match tried.0 {
                true => self.learn(&engine, plan.form, plan.head),
                false => write_raw(RAW, packet, out),
            }
            return tried.0;
        } else {
            self.pass(profile.packed(plan.form.packing), |pass| code(pass, out))
        };
        if !coded {
            write_raw(learned_raw(profile) + plan.form.packing as u8, packet, out);
        }
        self.analyzer.note(&plan, expected, out.len() - start);
        coded
    }

    fn learn(&mut self, engine: &Engine, form: Form, packet: &[u8]) {
        self.pass(engine.profile.packed(form.packing), |pass| {
            engine.follow(pass, form, packet)
        });
    }

    pub fn decode(&mut self, engine: Engine, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        let profile = engine.profile;
        if let Some((&first, packet)) = input.split_first()
            && let Some(packing) = first.checked_sub(learned_raw(profile))
        {
            let length = copy_raw(packet, out)?;
            if let Some(&packing) = Packing::ALL.get(usize::from(packing)) {
                self.learn(&engine, Form::whole(packing), packet);
            }
            return Ok(length);
        }
        let mut coder = RangeDecoder::new(input, learned_raw(profile));
        let form =
            Form::default().code(&mut coder, profile, Mode::Stream, self.history.last_form());
        if !form.has_tail() {
            return self.pass(profile.packed(form.packing), |pass| {
                engine.decode(pass, form, &mut coder, out)
            });
        }
        let tables = self.weights.tables();
        let head = self.history.dry_run(|matcher| {
            engine.decode(
                Pass {
                    matcher,
                    tables,
                    learning: Learning::Nothing,
                    lag: 0,
                },
                form,
                &mut coder,
                out,
            )
        })?;
        self.learn(&engine, form, &out[..head]);
        form.add_tail(&coder, head, out)
    }
}

pub(super) fn write_raw(first: u8, packet: &[u8], out: &mut Vec<u8>) {
    out.push(first);
    out.extend_from_slice(packet);
}
