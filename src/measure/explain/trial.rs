//! Tries a change of layout on a sample of the capture.

use std::ops::Range;
use std::time::Duration;

use super::coder::Coder;
use super::kinds::Sorter;
use crate::codec::mix::{Level, Mix};
use crate::measure::workload::Track;
use crate::measure::{Error, Settings, Workload};

/// The sample is this part of the workload, within these many bytes.
const PART: u64 = 8;
const SAMPLE_BYTES: [u64; 2] = [64 << 10, 512 << 10];

/// No model knows the changed layout, so both sides of a trial run without one.
pub(super) struct Trials<'a> {
    sorter: &'a Sorter,
    settings: &'a Settings,
    mix: Mix,
    /// The sample is the middle of the largest track, since a session's start is unlike the rest.
    track: &'a Track,
    places: Range<usize>,
    unchanged: Option<usize>,
}

impl<'a> Trials<'a> {
    pub fn new(workload: &'a Workload, sorter: &'a Sorter, settings: &'a Settings) -> Self {
        let track = workload.tracks.iter().max_by_key(|track| track.size());
        let track = track.expect("a workload has a track");
        let wanted = (workload.bytes() / PART).clamp(SAMPLE_BYTES[0], SAMPLE_BYTES[1]);
        let packets =
            (wanted * track.len() as u64).div_ceil(track.bytes(0..track.len()).len() as u64);
        let start = track.len().saturating_sub(packets as usize) / 2;
        Self {
            sorter,
            settings,
            mix: Mix::new(Level::Default),
            track,
            places: start..track.len() - start,
            unchanged: None,
        }
    }

    /// The share of the output that is saved if each packet, given with its kind, is edited so.
    pub fn edit(&mut self, mut edit: impl FnMut(usize, &mut [u8])) -> Result<f64, Error> {
        let mut changed = self.track.emptied();
        for (time, packet) in self.packets() {
            let mut edited = packet.to_vec();
            edit(self.sorter.kind(self.track, packet), &mut edited);
            changed.push(time, &edited);
        }
        self.saving(&changed)
    }

    /// The same if packets that leave within this time go as one, unless few do.
    pub fn bundle(&mut self, within: Duration) -> Result<Option<f64>, Error> {
        let (mut changed, mut bundles) = (self.track.emptied(), Vec::<(Duration, Vec<u8>)>::new());
        for (time, packet) in self.packets() {
            match bundles.last_mut() {
                Some((first, bundle))
                    if time - *first <= within && bundle.len() + packet.len() < 1200 =>
                {
                    // Each further message needs a length.
                    bundle.push(packet.len() as u8);
                    bundle.extend(packet);
                }
                _ => bundles.push((time, packet.into())),
            }
        }
        bundles
            .iter()
            .for_each(|(time, bundle)| changed.push(*time, bundle));
        let is_worthwhile =
            4 * bundles.len() < 3 * self.places.len() && 100 * bundles.len() > self.places.len();
        is_worthwhile.then(|| self.saving(&changed)).transpose()
    }

    /// The same if long packets go in pieces of this length.
    pub fn cut(&mut self, length: usize) -> Result<f64, Error> {
        let mut changed = self.track.emptied();
        for (time, packet) in self.packets() {
            packet
                .chunks(length)
                .for_each(|piece| changed.push(time, piece));
        }
        self.saving(&changed)
    }

    fn packets(&self) -> impl Iterator<Item = (Duration, &'a [u8])> + use<'a> {
        let track = self.track;
        let time = |place| Duration::from_nanos(track.times()[place]);
        (self.places.clone()).map(move |place| (time(place), track.packet(place)))
    }

    fn saving(&mut self, changed: &Track) -> Result<f64, Error> {
        let before = match self.unchanged {
            Some(bytes) => bytes,
            None => {
                let mut sample = self.track.emptied();
                self.packets()
                    .for_each(|(time, packet)| sample.push(time, packet));
                self.size(&sample)?
            }
        };
        self.unchanged = Some(before);
        Ok(1.0 - self.size(changed)? as f64 / before.max(1) as f64)
    }

    fn size(&self, track: &Track) -> Result<usize, Error> {
        let (mix, settings, mut size) = (&self.mix, self.settings, 0);
        Coder { mix, settings }.code(track, 0, |_, costs| size += costs.wire.len())?;
        Ok(size)
    }
}
