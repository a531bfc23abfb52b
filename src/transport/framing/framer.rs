//! The frame around a datagram's body: the header, and the id or the counter and tag.

use crate::transport::Drops;
use crate::transport::channel::Stamp;
use crate::transport::crypto::{Key, Opener, Secret, TAG, Unopened, derive};
use crate::transport::time::Time;
use crate::transport::wire::{Cursor, Header, Malformed, Number, Truncated, Type, Width};

/// The receiver looks two steps ahead for a counter, and four behind.
const STEPS_AHEAD: u64 = 2;
/// One datagram in this many has a counter that any run of losses leaves readable.
const SURE_EVERY: u64 = 8;

/// How much a datagram's frame says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    /// Mostly a one-byte counter, which the peer can read unless it has missed 64 in a row.
    Brief,
    Sure,
    /// With the connection id too, for a server that may not know this address.
    Identified,
}

/// A datagram that belongs to this connection.
pub(crate) struct Arrival<'a> {
    pub header: Header,
    pub body: &'a [u8],
    pub stamp: Stamp,
    /// The sender has seen this connection's handshake: the tag or the connection id is right.
    pub proven: bool,
}

/// Why a datagram does not belong to this connection.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Discard {
    #[error("malformed")]
    Malformed,
    #[error("forged")]
    Forged,
    #[error("replayed")]
    Replayed,
    #[error("unexpected")]
    Unexpected,
}

impl From<Malformed> for Discard {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

impl Discard {
    pub fn count(self, drops: &mut Drops) {
        *match self {
            Self::Malformed => &mut drops.malformed,
            Self::Forged => &mut drops.forged,
            Self::Replayed => &mut drops.replayed,
            Self::Unexpected => &mut drops.unexpected,
        } += 1;
    }
}

pub(crate) struct Framer {
    pub id: [u8; 4],
    keys: Option<Box<(Key, Opener)>>,
    first: u64,
    /// The counter of the next datagram. A plain connection counts too, but does not send it.
    pub counter: u64,
    /// The peer has seen this counter or a higher one.
    pub confirmed: u64,
    pub received: u64,
    /// The counter of the last datagram whose tag verified, even if it had come before.
    pub authentic: u64,
    /// Counters may be brief up to this one. An outage that silences the peer passes it.
    brief_until: u64,
    /// Whether the datagram that is being written carries the id.
    identified: bool,
}

impl Framer {
    /// `secrets` and `first` are for sending, then for receiving.
    pub fn new(id: [u8; 4], secrets: Option<[Secret; 2]>, [first, peer_first]: [u64; 2]) -> Self {
        let keys = secrets
            .map(|[own, peer]| Box::new((Key::new(own, first), Opener::new(peer, peer_first))));
        Self {
            id,
            keys,
            first,
            counter: first,
            confirmed: first,
            received: 0,
            authentic: 0,
            brief_until: 0,
            identified: false,
        }
    }

    pub fn is_sealed(&self) -> bool {
        self.keys.is_some()
    }

    pub fn sent(&self) -> u64 {
        self.counter - self.first
    }

    /// A secret that only the two ends hold, from that of the direction down.
    pub fn binding(&self, is_server: bool) -> Option<Secret> {
        let (key, opener) = self.keys.as_deref()?;
        let down = if is_server { key } else { &opener.key };
        Some(derive(&down.secret, b"pgtp hand-off"))
    }

    /// The stamp of a datagram that came just now.
    pub fn stamp(&self, now: Time) -> Stamp {
        let Some((_, opener)) = self.keys.as_deref() else {
            return Stamp::Plain { now };
        };
        let counter @ highest = opener.expected().saturating_sub(1);
        Stamp::Sealed { counter, highest }
    }

    pub fn tag_length(&self) -> usize {
        if self.is_sealed() { TAG } else { 0 }
    }

    /// Without sealing, the id is all that ties a control datagram to this connection.
    fn needs_id(&self, kind: Type) -> bool {
        !self.is_sealed() && !matches!(kind, Type::Data | Type::Ack)
    }

    /// Starts a datagram of this type in `out`, and returns where its body starts.
    #[inline(always)]
    pub fn begin(&mut self, kind: Type, framing: Framing, out: &mut Vec<u8>) -> usize {
        out.clear();
        out.extend_from_slice(&[0; Header::LENGTH]);
        self.identified = framing == Framing::Identified || self.needs_id(kind);
        if self.identified {
            out.extend_from_slice(&self.id);
        }
        if self.is_sealed() {
            let width = match framing {
                Framing::Brief
                    if self.counter < self.brief_until
                        && !self.counter.is_multiple_of(SURE_EVERY) =>
                {
                    Width::Short
                }
                _ => Width::spanning(self.counter - self.confirmed, STEPS_AHEAD),
            };
            Number {
                value: self.counter,
                width,
            }
            .write(out);
        }
        out.len()
    }

    #[inline]
    pub fn finish(&mut self, header: Header, body_at: usize, out: &mut Vec<u8>) {
        let header = Header {
            id: self.identified,
            ..header
        };
        out[..Header::LENGTH].copy_from_slice(&header.bytes());
        if let Some(keys) = &mut self.keys {
            keys.0.seal(self.counter, out, body_at);
        }
        self.counter += 1;
    }

    /// Writes a whole datagram that is neither DATA nor ACK.
    pub fn write_control(
        &mut self,
        header: Header,
        with_id: bool,
        out: &mut Vec<u8>,
        body: impl FnOnce(&mut Vec<u8>),
    ) {
        let framing = if with_id {
            Framing::Identified
        } else {
            Framing::Sure
        };
        let body_at = self.begin(header.kind, framing, out);
        body(out);
        self.finish(header, body_at, out);
    }

    /// Checks a datagram whose header has been read. A sealed body is decrypted into `scratch`.
    #[inline(always)]
    pub fn open<'a>(
        &mut self,
        now: Time,
        header: Header,
        datagram: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<Arrival<'a>, Discard> {
        let mut cursor = Cursor(&datagram[Header::LENGTH..]);
        if header.id && cursor.array()? != self.id || !header.id && self.needs_id(header.kind) {
            return Err(Discard::Forged);
        }
        let Some((_, opener)) = self.keys.as_deref_mut() else {
            self.received += 1;
            return Ok(Arrival {
                header,
                body: cursor.0,
                stamp: Stamp::Plain { now },
                proven: header.id,
            });
        };
        let counter = Truncated::read(&mut cursor)?;
        let counter = counter.expand(opener.expected(), 6 - STEPS_AHEAD);
        let clear = &datagram[..datagram.len() - cursor.0.len()];
        opener
            .open(counter, clear, cursor.0, scratch)
            .map_err(|unopened| match unopened {
                Unopened::Forged => Discard::Forged,
                Unopened::Replayed => {
                    self.authentic = counter;
                    Discard::Replayed
                }
            })?;
        (self.authentic, self.brief_until) = (counter, self.counter + Width::Short.step());
        self.received += 1;
        let highest = opener.expected() - 1;
        let stamp = Stamp::Sealed { counter, highest };
        Ok(Arrival {
            header,
            body: scratch,
            stamp,
            proven: true,
        })
    }
}
