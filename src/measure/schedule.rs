//! What a path with delay and loss does to a connection's packets and acks.

use super::Settings;
use super::workload::Track;
use crate::codec::{self, AnyDecoder, AnyEncoder, Codec, Mode};

/// The fate of every packet of a track, worked out before anything is timed.
pub(super) struct Schedule {
    arrives: Vec<bool>,
    /// Whether the packet's ack reaches the sender.
    acked: Vec<bool>,
    /// For each packet, how many earlier ones left at least a round trip before it.
    answered: Vec<usize>,
}

impl Schedule {
    /// Every codec meets the same losses on the same track.
    pub fn new(track: &Track, track_number: usize, mode: Mode, settings: &Settings) -> Self {
        let seed = fastrand::Rng::with_seed(settings.seed).u64(..);
        let mut random = fastrand::Rng::with_seed(seed ^ track_number as u64);
        let loss = settings.loss_in(mode);
        let fate = |_| {
            let (there, back) = (random.f64() >= loss, random.f64() >= loss);
            (there, there && back)
        };
        let (arrives, acked) = (0..track.len()).map(fate).unzip();
        let answered = if mode == Mode::Acked {
            answered(track.times(), settings)
        } else {
            vec![]
        };
        Self {
            arrives,
            acked,
            answered,
        }
    }

    pub fn arrives(&self, packet: usize) -> bool {
        self.arrives[packet]
    }

    /// Decodes a packet and returns its length, unless it is lost or refused.
    pub fn receive(
        &self,
        packet: usize,
        decoder: &mut AnyDecoder,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<Option<usize>, codec::Error> {
        if !self.arrives(packet) {
            return Ok(None);
        }
        match decoder.decode(packet as u64, input, out) {
            Err(codec::Error::TooLate) if matches!(decoder, AnyDecoder::Acked(_)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Hands over the acks that come between this packet and the one before.
    pub fn deliver_acks(&self, packet: usize, encoder: &mut AnyEncoder) {
        for earlier in self.acks(packet) {
            encoder.acknowledge(earlier as u64);
        }
    }

    pub fn acks(&self, packet: usize) -> impl Iterator<Item = usize> {
        let newly_answered = match self.answered.get(..=packet) {
            Some(&[.., before, now]) => before..now,
            _ => 0..0,
        };
        newly_answered.filter(|&earlier| self.acked[earlier])
    }

    /// Withdraws the acks of the packets that an `acked` decoder refuses. Knowing them beforehand
    /// lets the encoder be timed over many packets at once, without its decoder.
    pub fn rehearse(
        &mut self,
        codec: &dyn Codec,
        track: &Track,
        out: &mut [u8],
    ) -> Result<(), codec::Error> {
        let mut encoder = codec.bare_encoder(Mode::Acked)?;
        let mut decoder = codec.bare_decoder(Mode::Acked)?;
        let mut wire = Vec::new();
        for (number, packet) in track.packets().enumerate() {
            self.deliver_acks(number, &mut encoder);
            wire.clear();
            encoder.encode(number as u64, packet, &mut wire)?;
            if self.receive(number, &mut decoder, &wire, out)?.is_none() {
                self.acked[number] = false;
            }
        }
        Ok(())
    }
}

fn answered(times: &[u64], settings: &Settings) -> Vec<usize> {
    let mut count = 0;
    let answered = |(packet, &now): (usize, &u64)| {
        while count < packet && u128::from(now - times[count]) >= settings.rtt.as_nanos() {
            count += 1;
        }
        count
    };
    times.iter().enumerate().map(answered).collect()
}
