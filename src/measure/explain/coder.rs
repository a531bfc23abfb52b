//! Sends a track through `mix` for its costs, and checks that it comes back.

use crate::codec::mix::{Costs, Explainer, Mix};
use crate::codec::{Codec, Mode};
use crate::measure::run::Failure;
use crate::measure::schedule::Schedule;
use crate::measure::workload::Track;
use crate::measure::{Error, Settings};

pub(super) struct Coder<'a> {
    pub mix: &'a Mix,
    pub settings: &'a Settings,
}

impl Coder<'_> {
    /// Visits each packet's place in the track, and its costs. `index` decides the track's losses.
    pub fn code(
        &self,
        track: &Track,
        index: usize,
        mut visit: impl FnMut(usize, &Costs<'_>),
    ) -> Result<(), Error> {
        let mode = match self.settings.mode {
            Mode::Acked if track.is_stream => Mode::Stream,
            mode => mode,
        };
        let schedule = Schedule::new(track, index, mode, self.settings);
        let mut run = || {
            let mut explainer = Explainer::new(self.mix, mode)?;
            let mut decoder = self.mix.bare_decoder(mode)?;
            let (mut out, mut decoded) = (vec![0; track.longest()], Vec::new());
            for (place, packet) in track.packets().enumerate() {
                for earlier in schedule.acks(place).filter(|&earlier| decoded[earlier]) {
                    explainer.acknowledge(earlier as u64);
                }
                let costs = explainer.explain(place as u64, packet)?;
                let length = schedule.receive(place, &mut decoder, costs.wire, &mut out)?;
                if length.is_some_and(|length| out[..length] != *packet) {
                    return Err(Failure::Mismatch(place));
                }
                decoded.push(length.is_some());
                visit(place, &costs);
            }
            Ok(())
        };
        run().map_err(|failure| failure.in_codec("mix", mode))
    }
}
