//! The client's half of the handshake.

use super::Agreement;
use super::noise::Noise;
use crate::codec::Direction;
use crate::codec::compression::Offers;
use crate::transport::crypto::{Secret, random};
use crate::transport::framing::{Discard, Framer};
use crate::transport::path::mtu::FLOOR;
use crate::transport::time::{MILLISECOND, Time};
use crate::transport::wire::{
    Answer, Attempt, Cookie, Hello, MAX_TOKEN, Open, PADDED_OPEN, Parameters, Sealing, Status,
    Welcome,
};
use crate::transport::{CloseReason, Config, Error, PublicKey, Server, Trust, handoff};

const FIRST_RETRY: Time = 250 * MILLISECOND;
const LONGEST_RETRY: Time = 500 * MILLISECOND;
/// Anyone on the path can forge a refusal, so it is believed only if no welcome follows in this time.
const REFUSAL_GRACE: Time = 1000 * MILLISECOND;

pub(crate) struct Welcomed {
    pub framer: Framer,
    pub agreement: Agreement,
    /// The client may send at once.
    pub admitted: bool,
    pub backups: Vec<Server>,
}

/// What a client shows to be let in.
#[derive(Clone, Copy)]
pub(crate) enum Credential<'a> {
    Token(&'a [u8]),
    /// A hand-off's ticket, with the old connection's secret.
    Ticket(&'a [u8], &'a Secret),
}

pub(crate) struct Dialer {
    attempt: Attempt,
    sealing: Sealing,
    shared: bool,
    cookie: Cookie,
    noise: Noise,
    handshake: Vec<u8>,
    parameters: Parameters,
    choices: [Offers; 2],
    opens: u32,
    retry_at: Time,
    retry_interval: Time,
    give_up_at: Time,
    refusal: Option<CloseReason>,
}

impl Dialer {
    pub fn new(
        now: Time,
        config: &Config,
        trust: Trust,
        credential: Credential,
    ) -> Result<Self, Error> {
        config.check_for_client()?;
        let (attempt, parameters) = (random(), config.parameters());
        let (token, claim) = match credential {
            Credential::Token(token) => (token, Vec::new()),
            Credential::Ticket(bytes, binding) => {
                (&[][..], handoff::claim(binding, attempt, bytes))
            }
        };
        let (sealing, server) = match &trust {
            Trust::Key(key) => key
                .check()
                .map(|()| (Sealing::NamedKey(key.hint()), Some(key)))?,
            _ if !token.is_empty() => return Err(Error::TokenNeedsKey),
            Trust::AnyKey => (Sealing::AnyKey, None),
            Trust::Plain => config.check_for_plain().map(|()| (Sealing::Plain, None))?,
        };
        let shared = config.shared_secret.as_ref();
        let choices = Direction::ALL.map(|direction| Offers::new(&config.compression, direction));
        let offers = choices.each_ref().map(Offers::ids);
        let mut greeting = Hello {
            parameters,
            offers,
            token,
            claim: &claim,
        }
        .bytes();
        let overhead = Open::OVERHEAD + Noise::first_overhead(sealing, shared.is_some());
        let fits = overhead + greeting.len() <= config.tuning.max_datagram;
        if token.len() > MAX_TOKEN || !fits && !token.is_empty() {
            return Err(Error::TokenTooLong(token.len()));
        }
        greeting.resize(greeting.len().max(PADDED_OPEN - overhead), 0);
        let unusable = || Error::Config("the server's key is not usable");
        let mut noise = Noise::initiator(attempt, sealing, shared, server).ok_or_else(unusable)?;
        Ok(Self {
            attempt,
            sealing,
            shared: shared.is_some(),
            cookie: Cookie::default(),
            handshake: noise.write(&greeting).ok_or_else(unusable)?,
            noise,
            parameters,
            choices,
            opens: 0,
            retry_at: now,
            retry_interval: FIRST_RETRY,
            give_up_at: now + config.handshake_time(!claim.is_empty()),
            refusal: None,
        })
    }

    pub fn deadline(&self) -> Time {
        self.retry_at.min(self.give_up_at)
    }

    /// The length of the segments that the OPEN just written should be cut into, if it should. After
    /// the first two, every other one is, in case the path is too narrow for it.
    pub fn segment_length(&self, open: &[u8]) -> Option<usize> {
        let mut length = usize::from(self.parameters.max_datagram);
        if self.opens > 2 && self.opens % 2 == 1 {
            length = length.min(FLOOR);
        }
        (open.len() > length).then_some(length)
    }

    /// Writes OPEN into `out` if it is due, or says why the attempt is over.
    pub fn transmit(&mut self, now: Time, out: &mut Vec<u8>) -> Result<bool, CloseReason> {
        if self.give_up_at <= now {
            return Err(self.refusal.take().unwrap_or(CloseReason::Unreachable));
        }
        if now < self.retry_at {
            return Ok(false);
        }
        self.opens += 1;
        self.retry_at = now + self.retry_interval;
        self.retry_interval = (self.retry_interval + self.retry_interval / 4).min(LONGEST_RETRY);
        out.clear();
        Open {
            attempt: self.attempt,
            sealing: self.sealing,
            shared: self.shared,
            cookie: self.cookie,
            handshake: &self.handshake,
        }
        .write(out);
        Ok(true)
    }

    pub fn receive(&mut self, now: Time, answer: &Answer) -> Result<Option<Welcomed>, Discard> {
        if answer.attempt != self.attempt {
            return Err(Discard::Forged);
        }
        self.refusal = Some(match answer.status {
            Status::Welcome(message) if self.noise.has_weak_ephemeral(message) => {
                CloseReason::WEAK_KEY
            }
            Status::Welcome(message) => {
                let greeting = self.noise.read(message).ok_or(Discard::Forged)?;
                match self.noise.server_key().as_ref().map(PublicKey::check) {
                    Some(Err(_)) => CloseReason::WEAK_KEY,
                    _ => return self.welcomed(&greeting),
                }
            }
            Status::Cookie(cookie) => {
                // Only the first is answered at once, so that cookies cannot drive a loop.
                if std::mem::replace(&mut self.cookie, cookie) == Cookie::default() {
                    self.retry_at = now;
                }
                return Ok(None);
            }
            Status::Version(version) => CloseReason::VersionMismatch(version),
            Status::WrongKey => CloseReason::WrongKey,
            Status::WrongSealing => CloseReason::SealingMismatch,
            Status::WrongSecret => CloseReason::WrongSecret,
            Status::BadTicket => CloseReason::TicketRefused,
            Status::Unavailable => CloseReason::Unavailable,
        });
        self.give_up_at = self.give_up_at.min(now + REFUSAL_GRACE);
        Ok(None)
    }

    fn welcomed(&mut self, greeting: &[u8]) -> Result<Option<Welcomed>, Discard> {
        let welcome = Welcome::read(greeting)?;
        let codecs =
            [0, 1].map(|index| self.choices[index].take(welcome.choices[index].map(usize::from)));
        if codecs
            .iter()
            .zip(welcome.choices)
            .any(|(agreed, choice)| agreed.method.is_some() != choice.is_some())
        {
            return Err(Discard::Malformed);
        }
        let agreement = Agreement {
            direction: Direction::Up,
            own: self.parameters,
            theirs: welcome.parameters,
            codecs,
            server_key: self.noise.server_key(),
        };
        let framer = agreement.framer(welcome.connection_id, self.noise.split());
        // Plain data proves nothing, so it must wait until the server has this connection.
        let sealed = framer.is_sealed();
        Ok(Some(Welcomed {
            framer,
            agreement,
            admitted: welcome.admitted && sealed,
            backups: if sealed { welcome.backups } else { Vec::new() },
        }))
    }
}
