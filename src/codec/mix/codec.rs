//! [`Mix`], and its ends behind the codec traits.

use std::fmt;
use std::sync::{Arc, LazyLock};

use super::acked::{Receiver, Sender};
use super::analyzer::Analyzer;
use super::fast::FastStream;
use super::form::Packing;
use super::packet::Engine;
use super::profile::{Params, Profile};
use super::profiles::{Profiles, UNTRAINED};
use super::stream::Stream;
use super::variant::Variant;
use super::vectors::Vectors;
use super::{Level, Model, datagram, model, unoptimised};
use crate::codec::latch::Latched;
use crate::codec::{
    AckedDecoder, AckedEncoder, AnyDecoder, AnyEncoder, Codec, DatagramDecoder, DatagramEncoder,
    Direction, Error, Fingerprint, Mode, StreamDecoder, StreamEncoder,
};

/// The `mix` codec for one direction. Both ends need the same level, model and direction.
///
/// Beside the tag of its fingerprint it adds at most one byte to a packet, in `acked` mode on average.
#[derive(Clone)]
pub struct Mix {
    pub(super) level: Level,
    pub(super) vectors: Vectors,
    profiles: Profiles,
    /// Of the profiles, and of where they came from.
    origin: Fingerprint,
}

impl Mix {
    /// Without a model: each connection learns from nothing.
    pub fn new(level: Level) -> Self {
        static ORIGIN: LazyLock<Fingerprint> =
            LazyLock::new(|| Fingerprint::of(&[&model::written(&UNTRAINED)]));
        Self::with_profiles(level, UNTRAINED.clone(), *ORIGIN)
    }

    /// With what `model` knows of one direction. Its tables are shared, not copied.
    pub fn trained(level: Level, model: &Model, direction: Direction) -> Self {
        let origin = Fingerprint::of(&[&model.hash().0, &[direction as u8]]);
        Self::with_profiles(level, model.profiles(direction).clone(), origin)
    }

    /// Makes a trained `datagram` codec learn within each packet too, as an untrained one does. On
    /// plain records that saves a few percent of the bytes, for about a third more time. Both ends
    /// must do it, and each call copies the model's `datagram` tables.
    #[must_use]
    pub fn learning_within_packets(mut self) -> Self {
        let profile = &mut self.profiles.mixing[Variant::Datagram.place()];
        if !profile.has_own {
            *profile = Arc::new(datagram::learning(profile));
            self.origin = Fingerprint::of(&[&self.origin.0, b"learning within packets"]);
        }
        self
    }

    pub(super) fn with_profiles(level: Level, profiles: Profiles, origin: Fingerprint) -> Self {
        unoptimised::warn();
        Self {
            level,
            vectors: Vectors::new(),
            profiles,
            origin,
        }
    }

    pub(super) fn profile(&self, mode: Mode) -> &Arc<Profile> {
        &self.profiles.mixing[Variant::new(mode, self.level).place()]
    }

    /// Refuses what needs a kernel that this build leaves out.
    fn check_built(&self, mode: Mode) -> Result<(), Error> {
        let has_one_group = |mode| {
            let groups = |packing| self.profile(mode).packed(packing).nibble_groups.len();
            Packing::ALL.map(groups) == [1; 3]
        };
        let is_usual = || self.level == Level::Default && Mode::ALL.into_iter().all(has_one_group);
        match !cfg!(pgtp_small) || is_usual() {
            true => Ok(()),
            false => Err(Error::Unsupported(mode)),
        }
    }

    fn fast_end(&self) -> FastStream {
        FastStream::new(self.vectors, self.profiles.fast.clone())
    }

    fn end<State>(&self, mode: Mode, state: impl FnOnce(&Params) -> State) -> End<State> {
        let profile = self.profile(mode).clone();
        End {
            state: state(&profile.params),
            shared: Shared {
                vectors: self.vectors,
                profile,
            },
        }
    }
}

impl fmt::Debug for Mix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mix")
            .field("level", &self.level)
            .finish_non_exhaustive()
    }
}

impl Codec for Mix {
    fn name(&self) -> String {
        self.level.to_string()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&[self.level.name().as_bytes(), &self.origin.0])
    }

    fn bare_encoder(&self, mode: Mode) -> Result<AnyEncoder, Error> {
        self.check_built(mode)?;
        let datagram = self.profile(Mode::Datagram);
        Ok(match mode {
            Mode::Stream if !cfg!(pgtp_small) && self.level == Level::Fast => {
                AnyEncoder::Stream(Box::new(self.fast_end()))
            }
            Mode::Stream => AnyEncoder::Stream(Box::new(self.end(mode, Stream::new))),
            Mode::Datagram => {
                AnyEncoder::Datagram(Box::new(self.end(mode, |_| Analyzer::default())))
            }
            Mode::Acked => AnyEncoder::Acked(Box::new(
                self.end(mode, |params| (Sender::new(params), datagram.clone())),
            )),
        })
    }

    fn bare_decoder(&self, mode: Mode) -> Result<AnyDecoder, Error> {
        self.check_built(mode)?;
        let datagram = self.profile(Mode::Datagram);
        Ok(match mode {
            Mode::Stream if !cfg!(pgtp_small) && self.level == Level::Fast => {
                AnyDecoder::Stream(Latched::boxed(self.fast_end()))
            }
            Mode::Stream => AnyDecoder::Stream(Latched::boxed(self.end(mode, Stream::new))),
            Mode::Datagram => AnyDecoder::Datagram(Box::new(self.end(mode, |_| ()))),
            Mode::Acked => AnyDecoder::Acked(Box::new(
                self.end(mode, |params| (Receiver::new(params), datagram.clone())),
            )),
        })
    }
}

/// An encoder or a decoder.
struct End<State> {
    state: State,
    shared: Shared,
}

struct Shared {
    vectors: Vectors,
    profile: Arc<Profile>,
}

impl Shared {
    fn engine(&self) -> Engine<'_> {
        Engine {
            vectors: self.vectors,
            profile: &self.profile,
            trace: None,
        }
    }
}

impl StreamEncoder for End<Stream> {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        self.state.encode(self.shared.engine(), packet, out);
        Ok(())
    }
}

impl StreamDecoder for End<Stream> {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        self.state.decode(self.shared.engine(), input, out)
    }
}

impl DatagramEncoder for End<Analyzer> {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        datagram::encode(self.shared.engine(), &mut self.state, packet, out);
        Ok(())
    }
}

impl DatagramDecoder for End<()> {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        datagram::decode(self.shared.engine(), input, out)
    }
}

impl AckedEncoder for End<(Sender, Arc<Profile>)> {
    fn encode(&mut self, number: u64, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        let (sender, datagram) = &mut self.state;
        sender.encode(self.shared.engine(), datagram, number, packet, out)?;
        Ok(())
    }

    fn acknowledge(&mut self, number: u64) {
        self.state.0.acknowledge(number);
    }
}

impl AckedDecoder for End<(Receiver, Arc<Profile>)> {
    fn decode(&mut self, number: u64, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        let (receiver, datagram) = &mut self.state;
        receiver.decode(self.shared.engine(), datagram, number, input, out)
    }

    fn replayed(&self) -> usize {
        self.state.0.replayed()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::codec::mix::{Secrets, Trainer};

    /// Records that repeat with changes, text and noise.
    fn packets(seed: u64) -> Vec<Vec<u8>> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let packet = |tick: u16| {
            let noise = Vec::from_iter((0..rng.usize(..4).pow(3)).map(|_| rng.u8(..)));
            [
                &tick.to_be_bytes()[..],
                b"player",
                &[tick as u8 / 3, rng.u8(..3)],
                &noise,
            ]
            .concat()
        };
        let mut packets = Vec::from_iter((0..900).map(packet));
        for packet in &mut packets[400..500] {
            *packet = packet.repeat(12);
        }
        // The last third lies at any bit offset.
        for (number, packet) in packets.iter_mut().enumerate().skip(600) {
            let shifted =
                |pair: &[u8]| (u16::from_le_bytes([pair[0], pair[1]]) >> (number % 8)) as u8;
            *packet = [b"a record that moves", &packet[..]]
                .concat()
                .windows(2)
                .map(shifted)
                .collect();
        }
        packets
    }

    /// All that `mix` writes for the packets, which `reader` must be able to decode.
    fn written(mix: &Mix, reader: &Mix) -> Result<Vec<u8>, Error> {
        let (mut stream, mut datagram, mut acked) = (
            mix.stream_encoder()?,
            mix.datagram_encoder()?,
            mix.acked_encoder()?,
        );
        let (mut decoder, mut out, mut plain) = (reader.stream_decoder()?, Vec::new(), [0; 512]);
        for (number, packet) in (0..).zip(packets(9)) {
            let start = out.len();
            stream.encode(&packet, &mut out)?;
            let length = decoder.decode(&out[start..], &mut plain)?;
            assert_eq!(plain[..length], packet);
            datagram.encode(&packet, &mut out)?;
            acked.encode(number, &packet, &mut out)?;
            acked.acknowledge(number);
        }
        Ok(out)
    }

    #[test]
    fn every_vector_unit_agrees_with_the_portable_path() {
        let mut trainer = Trainer::new().secrets(Secrets::None);
        packets(1)
            .iter()
            .for_each(|packet| trainer.add(0, Direction::Down, Duration::ZERO, packet));
        let model = trainer.train(|_| {}).unwrap().model;

        let units = [
            Vectors::new(),
            #[cfg(target_feature = "sse2")]
            Vectors::new()
                .as_sse4_2()
                .map_or(Vectors::baseline(), Vectors::Sse4_2),
        ];
        for level in Level::ALL {
            for mix in [
                Mix::new(level),
                Mix::trained(level, &model, Direction::Down),
            ] {
                let portable = Mix {
                    vectors: Vectors::baseline(),
                    ..mix.clone()
                };
                let expected = written(&portable, &mix).unwrap();
                for &vectors in &units {
                    let other = Mix {
                        vectors,
                        ..mix.clone()
                    };
                    assert!(written(&other, &portable).unwrap() == expected, "{level}");
                }
            }
        }
    }
}
