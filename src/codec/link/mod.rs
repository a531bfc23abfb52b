//! `acked` compression over any datagram channel.
//!
//! A [`Link`] stands between the game and its socket, for one peer and both directions. It numbers
//! packets, carries acks, and agrees on a codec, in about 2.5 bytes a packet. It resends
//! nothing and reorders nothing. `docs/formats/link.md` has the format and the reasoning.
//!
//! # What is guaranteed
//!
//! The channel may lose, repeat, reorder and delay datagrams, but not alter or forge them. Then a
//! datagram decodes to exactly what was sent or is refused, through any outage, a restart of one
//! end, and any mismatch of models. Two bytes cannot tell all packets apart, so there are two
//! limits, which [`Link::with_full_headers`] lifts. A datagram must not arrive
//!
//! - after one that was sent 31,000 or more packets later: over 8 minutes at 60 a second;
//! - from an earlier connection, when both ends are new, after the 128th packet of the new one.

mod agreement;
mod error;
mod session;
mod wire;

use std::hash::{BuildHasher, RandomState};

use super::output::copy_raw;
use super::{Compression, Direction, Error};
pub use agreement::Agreement;
use agreement::Choices;
pub use error::LinkError;
use session::Session;
use wire::{Header, Hello, MODULUS, Origin, Stage};

/// One end of a connection. See the [module](self) for what it guarantees.
///
/// ```
/// use pgtp::codec::link::Link;
/// use pgtp::codec::{Compression, Direction};
///
/// // With a model: [Compression::model(&model)]
/// let offers = [Compression::mix()];
/// let mut server = Link::new(Direction::Down, &offers)?;
/// let mut client = Link::new(Direction::Up, &offers)?;
///
/// let (mut datagram, mut packet) = (Vec::new(), [0; 1500]);
/// server.send(b"snapshot", &mut datagram)?;
/// assert_eq!(client.receive(&datagram, &mut packet)?, Some(8));
///
/// // On a tick with nothing to send:
/// datagram.clear();
/// if client.send_ack(&mut datagram) {
///     assert_eq!(server.receive(&datagram, &mut packet)?, None);
/// }
/// # Ok::<(), pgtp::codec::link::LinkError>(())
/// ```
pub struct Link {
    sends: Direction,
    choices: Choices,
    random: fastrand::Rng,
    /// The id for the next session. An id is only ever bound to one peer id, and a hello that
    /// echoes this one cannot be older than it.
    unbound_id: u32,
    /// What this end proposes for the next session.
    origin: Origin,
    session: Option<Session>,
    /// A stranger that has to be told `unbound_id`.
    stranger: Option<u32>,
    owes_hello: bool,
}

impl Link {
    /// The end that sends in this direction: `Down` for the server and `Up` for the client. It
    /// takes up to 15 `offers`, whose codecs must have `acked` mode. [`Compression`] says which is used.
    pub fn new(sends: Direction, offers: &[Compression]) -> Result<Self, LinkError> {
        let link = Self {
            sends,
            choices: Choices::new(offers)?,
            random: fastrand::Rng::with_seed(0),
            unbound_id: 0,
            origin: Origin::default(),
            session: None,
            stranger: None,
            owes_hello: false,
        };
        Ok(link.with_seed(RandomState::new().hash_one(0)))
    }

    /// Always sends whole packet numbers and a connection id, about ten bytes a packet, so that no
    /// datagram is too old to be told apart. Call it before first use; one end is enough.
    #[must_use]
    pub fn with_full_headers(mut self) -> Self {
        self.origin.full_headers = true;
        self
    }

    /// Replaces the system's randomness, for repeatable tests or a platform that has none. Call it
    /// before first use, and never give two links the same seed: it is what tells them apart.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.random.seed(seed);
        self.unbound_id = self.random.u32(..);
        self.origin.send = self.random.u16(..MODULUS);
        self.origin.receive = self.random.u16(..MODULUS);
        self
    }

    /// What the ends have agreed on. It can change when the peer restarts.
    pub fn agreement(&self) -> Agreement {
        self.established()
            .map_or(Agreement::Pending, |session| session.agreement)
    }

    /// Appends the datagram for `packet` to `out`. Until the ends agree, which takes up to two round
    /// trips, packets go uncompressed with a header of 15 bytes and 8 for each offer.
    pub fn send(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), LinkError> {
        Error::check_length(packet)?;
        let greets = self.must_greet();
        match &mut self.session {
            Some(session) if session.is_established() && !greets => session.send(packet, out)?,
            _ => {
                self.write_hello(true, out);
                out.extend_from_slice(packet);
            }
        }
        Ok(())
    }

    /// Appends a datagram with no packet, if the peer is owed an ack or an answer, and says whether
    /// it did. Acks ride on packets, so call this only on ticks with nothing to send.
    pub fn send_ack(&mut self, out: &mut Vec<u8>) -> bool {
        if self.must_greet() {
            self.write_hello(false, out);
            return true;
        }
        self.session
            .as_mut()
            .is_some_and(|session| session.send_ack(out))
    }

    /// Decodes a datagram into `out`, whose length is the cap, and returns the packet's length.
    /// `None` is a datagram with no packet.
    pub fn receive(&mut self, datagram: &[u8], out: &mut [u8]) -> Result<Option<usize>, LinkError> {
        match Header::read(datagram).ok_or(LinkError::Malformed)? {
            (Header::Hello(hello), body) => {
                self.hear(&hello)?;
                Ok(hello.has_packet.then(|| copy_raw(body, out)).transpose()?)
            }
            (Header::Short(header), body) => self.listening()?.receive_short(header, body, out),
            (Header::Full(header), body) => self.listening()?.receive_full(header, body, out),
        }
    }

    fn established(&self) -> Option<&Session> {
        self.session
            .as_ref()
            .filter(|session| session.is_established())
    }

    fn must_greet(&self) -> bool {
        self.owes_hello || self.stranger.is_some()
    }

    /// The session for a numbered datagram. If the peer is ahead of this end, it is asked again.
    fn listening(&mut self) -> Result<&mut Session, LinkError> {
        self.owes_hello |= self.established().is_none();
        self.session.as_mut().ok_or(LinkError::EarlierConnection)
    }

    fn write_hello(&mut self, has_packet: bool, out: &mut Vec<u8>) {
        let (stage, from, to) = match (self.stranger.take(), &self.session) {
            (Some(stranger), _) => (Stage::Answer, self.unbound_id, stranger),
            (None, None) => (Stage::Call, self.unbound_id, 0),
            (None, Some(session)) if session.is_established() => {
                (Stage::Established, session.own_id, session.peer_id)
            }
            (None, Some(session)) => (Stage::Bound, session.own_id, session.peer_id),
        };
        self.owes_hello = false;
        let hello = Hello {
            stage,
            has_packet,
            sends: self.sends,
            from,
            to,
            origin: self.origin,
            offers: self.choices.ids(),
        };
        hello.write(out);
    }

    fn hear(&mut self, hello: &Hello) -> Result<(), Error> {
        if hello.stage != Stage::Call && hello.to == self.unbound_id {
            self.bind(hello)?;
        }
        let session = self.session.as_ref();
        let from_peer = session.is_some_and(|it| it.peer_id == hello.from);
        let to_session = session.is_some_and(|it| it.own_id == hello.to);
        match (hello.stage, &mut self.session) {
            (Stage::Bound | Stage::Established, Some(session)) if from_peer && to_session => {
                session.establish(self.origin, hello.origin);
                self.owes_hello |= hello.stage == Stage::Bound;
            }
            (Stage::Call | Stage::Answer, Some(session)) if from_peer => {
                self.owes_hello |= !session.is_established();
            }
            // The id that this end bound to is gone, or bound to another.
            (Stage::Answer, Some(session)) if to_session && !session.is_established() => {
                self.session = None;
                self.owes_hello = true;
            }
            (Stage::Answer, _) => {}
            // A restarted peer or a stray old hello. Only the first will echo the answer.
            _ => self.stranger = Some(hello.from),
        }
        Ok(())
    }

    fn bind(&mut self, hello: &Hello) -> Result<(), Error> {
        let (agreement, coders) = self.choices.agree(self.sends, hello)?;
        if let Some(old) = &self.session {
            self.origin = old.next_origin(self.origin).unwrap_or(self.origin);
        }
        self.session = Some(Session::new(self.unbound_id, hello.from, agreement, coders));
        self.unbound_id = self.random.u32(..);
        (self.stranger, self.owes_hello) = (None, true);
        Ok(())
    }
}
