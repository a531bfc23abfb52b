//! What each byte of a packet costs.

use super::acked::Sender;
use super::analyzer::Analyzer;
use super::packet::Engine;
use super::stream::Stream;
use super::trace::Trace;
use super::{Level, Mix, datagram};
use crate::codec::{Error, Mode};

/// An encoder of one connection that says where its bits go. It codes exactly as the encoder of the
/// same mode does.
///
/// ```
/// use pgtp::codec::Mode;
/// use pgtp::codec::mix::{Explainer, Level, Mix};
///
/// let mut explainer = Explainer::new(&Mix::new(Level::Default), Mode::Stream)?;
/// for number in 0..200u8 {
///     let costs = explainer.explain(number.into(), &[7, 7, 7, number.wrapping_mul(number)])?;
///     assert!(number < 100 || costs.bytes[1] < 0.5);
/// }
/// # Ok::<(), pgtp::codec::Error>(())
/// ```
pub struct Explainer {
    mix: Mix,
    state: State,
    wire: Vec<u8>,
    trace: Trace,
}

enum State {
    Stream(Box<Stream>),
    Datagram(Analyzer),
    Acked(Box<Sender>),
}

/// The bits of one packet. `bytes` and `overhead` add up to eight times the length of `wire`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Costs<'a> {
    /// The bits that each byte of the packet took. A run that is coded as one symbol spreads its
    /// cost evenly, and a packet that goes raw has 8 throughout.
    pub bytes: &'a [f32],
    /// The bits of the header, the length and the rounding to whole bytes. The coder drops trailing
    /// zeros, so for a single packet this can be below zero.
    pub overhead: f32,
    /// What a [`Bare`](crate::codec::Bare) encoder writes.
    pub wire: &'a [u8],
    /// Whether the packet was read as fields at any bit offset, and not as whole bytes.
    pub bit_packed: bool,
}

impl Explainer {
    /// At the start of a connection. `mix-fast` is supported only in `datagram` mode.
    pub fn new(mix: &Mix, mode: Mode) -> Result<Self, Error> {
        let params = &mix.profile(mode).params;
        let state = match mode {
            Mode::Stream if mix.level == Level::Fast => return Err(Error::Unsupported(mode)),
            _ if params.has_lz => return Err(Error::Unsupported(mode)),
            Mode::Stream => State::Stream(Box::new(Stream::new(params))),
            Mode::Datagram => State::Datagram(Analyzer::default()),
            Mode::Acked => State::Acked(Box::new(Sender::new(params))),
        };
        Ok(Self {
            mix: mix.clone(),
            state,
            wire: Vec::new(),
            trace: Trace::default(),
        })
    }

    /// Encodes the next packet. Only `acked` mode reads `number`.
    pub fn explain(&mut self, number: u64, packet: &[u8]) -> Result<Costs<'_>, Error> {
        Error::check_length(packet)?;
        self.wire.clear();
        self.trace.costs.get_or_insert_default().clear();
        let mode = match self.state {
            State::Stream(_) => Mode::Stream,
            State::Datagram(_) => Mode::Datagram,
            State::Acked(_) => Mode::Acked,
        };
        let engine = Engine {
            vectors: self.mix.vectors,
            profile: self.mix.profile(mode),
            trace: Some(&mut self.trace),
        };
        let wire = &mut self.wire;
        let (coded, analyzer) = match &mut self.state {
            State::Stream(stream) => (stream.encode(engine, packet, wire), &stream.analyzer),
            State::Datagram(analyzer) => {
                (datagram::encode(engine, analyzer, packet, wire), &*analyzer)
            }
            State::Acked(sender) => {
                let datagram = self.mix.profile(Mode::Datagram);
                (
                    sender.encode(engine, datagram, number, packet, wire)?,
                    &sender.analyzer,
                )
            }
        };
        let costs = self.trace.costs.get_or_insert_default();
        if !coded {
            costs.clear();
        }
        costs.resize(packet.len(), 8.0);
        Ok(Costs {
            overhead: 8.0 * wire.len() as f32 - costs.iter().sum::<f32>(),
            bytes: costs,
            wire,
            bit_packed: analyzer.is_bit_packed(),
        })
    }

    /// As [`AckedEncoder::acknowledge`](crate::codec::AckedEncoder::acknowledge). The other modes
    /// ignore it.
    pub fn acknowledge(&mut self, number: u64) {
        if let State::Acked(sender) = &mut self.state {
            sender.acknowledge(number);
        }
    }
}
