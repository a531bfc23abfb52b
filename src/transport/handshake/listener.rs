//! The server's half of the handshake, up to the client's proof.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::net::SocketAddr;

use super::Agreement;
use super::gate::{Gate, Verdict};
use super::noise::Noise;
use crate::codec::Direction;
use crate::codec::compression::Offers;
use crate::transport::crypto::random;
use crate::transport::framing::Framer;
use crate::transport::handoff::{Tickets, ValidTicket};
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::{Attempt, Hello, Open, Sealing, Status, Welcome};
use crate::transport::{Admission, Config, EndpointStats, Error, Identity, PublicKey, SecretKey};

/// The most welcomed clients that have yet to prove themselves. Each takes about 3 KiB.
const MAX_PENDING: usize = 8192;

/// A client that was welcomed. An OPEN can be replayed, so the game has not heard of it.
pub(crate) struct Pending {
    pub attempt: Attempt,
    pub framer: Framer,
    pub agreement: Agreement,
    pub token: Vec<u8>,
    /// Set if another server handed the client here.
    pub ticket: Option<ValidTicket>,
    answer: Vec<u8>,
    expiry: Time,
}

pub(crate) struct Listener {
    identity: Identity,
    accepting: bool,
    gate: Gate,
    pub tickets: Tickets,
    /// Anyone can choose these keys, so they get the standard library's strong hash.
    pub pending: HashMap<SocketAddr, Box<Pending>>,
    /// Where each sealed one of them was welcomed, by its connection id.
    addresses: HashMap<[u8; 4], SocketAddr>,
    expiries: BinaryHeap<Reverse<(Time, SocketAddr)>>,
}

impl Listener {
    pub fn new(config: &Config, identity: Identity) -> Result<Self, Error> {
        let mut listener = Self {
            identity: Identity::Plain,
            accepting: true,
            gate: Gate::new(config.limits.handshake_rate),
            tickets: Tickets::new(),
            pending: HashMap::new(),
            addresses: HashMap::new(),
            expiries: BinaryHeap::new(),
        };
        listener.set_identity(config, identity)?;
        Ok(listener)
    }

    pub fn set_identity(&mut self, config: &Config, identity: Identity) -> Result<(), Error> {
        match &identity {
            Identity::Keys(keys) if keys.is_empty() => {
                return Err(Error::Config("a sealed server needs a key"));
            }
            Identity::Keys(keys) => keys.iter().try_for_each(|key| key.public().check())?,
            Identity::Plain => config.check_for_plain()?,
        }
        self.identity = identity;
        Ok(())
    }

    /// The key that new clients should name.
    pub fn key(&self) -> Option<PublicKey> {
        match &self.identity {
            Identity::Keys(keys) => keys.first().map(SecretKey::public),
            Identity::Plain => None,
        }
    }

    pub fn find_key(&self, hint: [u8; 4]) -> Option<&SecretKey> {
        match &self.identity {
            Identity::Keys(keys) => keys.iter().find(|key| key.public().hint() == hint),
            Identity::Plain => None,
        }
    }

    /// Whether a client with this address or this connection id has been welcomed.
    pub fn awaits(&self, address: SocketAddr, id: [u8; 4]) -> bool {
        self.pending.contains_key(&address) || self.addresses.contains_key(&id)
    }

    pub fn set_accepting(&mut self, accepting: bool) {
        self.accepting = accepting;
        if !accepting {
            self.pending.clear();
            self.addresses.clear();
        }
    }

    pub fn welcomed_at(&self, id: [u8; 4]) -> Option<SocketAddr> {
        self.addresses.get(&id).copied()
    }

    pub fn take(&mut self, address: SocketAddr) -> Option<Box<Pending>> {
        let pending = self.pending.remove(&address)?;
        self.addresses.remove(&pending.framer.id);
        Some(pending)
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.expiries.peek().map_or(NEVER, |first| first.0.0)
    }

    #[inline]
    pub fn expire(&mut self, now: Time, stats: &mut EndpointStats) {
        while let Some(&Reverse((expiry, address))) =
            self.expiries.peek().filter(|first| first.0.0 <= now)
        {
            self.expiries.pop();
            if self.pending.get(&address).map(|it| it.expiry) == Some(expiry) {
                self.take(address);
                stats.handshakes.abandoned += 1;
            }
        }
    }

    /// The answer to an OPEN, if it gets one. `full` says that there is no room for a connection.
    pub fn answer(
        &mut self,
        now: Time,
        from: SocketAddr,
        open: &Open,
        full: bool,
        config: &Config,
        stats: &mut EndpointStats,
    ) -> Option<Vec<u8>> {
        let earlier = self.pending.get(&from);
        if let Some(pending) = earlier.filter(|pending| pending.attempt == open.attempt) {
            return Some(pending.answer.clone());
        }
        let refuse = |counter: &mut u64, status: Status| {
            *counter += 1;
            Some(status.answer(open.attempt))
        };
        let handshakes = &mut stats.handshakes;
        let key = match (&self.identity, open.sealing) {
            (Identity::Plain, Sealing::Plain) => None,
            (Identity::Keys(keys), Sealing::AnyKey) => keys.first(),
            (Identity::Keys(keys), Sealing::NamedKey(hint)) => {
                match keys.iter().find(|key| key.public().hint() == hint) {
                    None => return refuse(&mut handshakes.wrong_key, Status::WrongKey),
                    key => key,
                }
            }
            _ => return refuse(&mut handshakes.wrong_sealing, Status::WrongSealing),
        };
        if open.shared != config.shared_secret.is_some() {
            return refuse(&mut handshakes.wrong_secret, Status::WrongSecret);
        }
        if full || !self.accepting {
            return refuse(&mut handshakes.unavailable, Status::Unavailable);
        }
        // A spoofed OPEN must not displace another's handshake, nor take the last of the room.
        let needs_proof = earlier.is_some() || self.pending.len() >= MAX_PENDING / 4;
        match self.gate.judge(now, from, open, needs_proof) {
            Verdict::Challenge(cookie) => {
                return refuse(&mut handshakes.cookies, Status::Cookie(cookie));
            }
            Verdict::Pass if self.pending.len() < MAX_PENDING => {}
            Verdict::Pass | Verdict::Drop => {
                stats.total.drops.handshake_overload += 1;
                return None;
            }
        }
        let pending = match welcome(now, open, key, config, &self.tickets) {
            Ok(pending) => pending,
            Err(Unwelcome::Ticket) => return refuse(&mut handshakes.bad_ticket, Status::BadTicket),
            Err(Unwelcome::Unreadable) if open.shared => {
                return refuse(&mut handshakes.wrong_secret, Status::WrongSecret);
            }
            Err(Unwelcome::Unreadable) => {
                stats.total.drops.forged += 1;
                return None;
            }
        };
        let answer = pending.answer.clone();
        self.expiries.push(Reverse((pending.expiry, from)));
        self.take(from);
        if pending.framer.is_sealed() {
            self.addresses.insert(pending.framer.id, from);
        }
        self.pending.insert(from, pending);
        Some(answer)
    }
}

enum Unwelcome {
    Unreadable,
    Ticket,
}

fn welcome(
    now: Time,
    open: &Open,
    key: Option<&SecretKey>,
    config: &Config,
    tickets: &Tickets,
) -> Result<Box<Pending>, Unwelcome> {
    use Unwelcome::{Ticket, Unreadable};
    let mut noise = Noise::responder(open, config.shared_secret.as_ref(), key).ok_or(Unreadable)?;
    let greeting = noise.read(open.handshake).ok_or(Unreadable)?;
    let hello = Hello::read(&greeting).map_err(|_| Unreadable)?;
    let ticket = match (hello.claim, open.sealing) {
        ([], _) => None,
        (claim, Sealing::NamedKey(_)) => {
            Some(tickets.check(now, open.attempt, claim).ok_or(Ticket)?)
        }
        _ => return Err(Ticket),
    };
    let [down, up] = Direction::ALL.map(|direction| {
        let own = Offers::new(&config.compression, direction);
        let choice = Offers::choose(&hello.offers[direction as usize], &own.ids());
        let (offered, held) = choice.unzip();
        (offered.map(|index| index as u8), own.take(held))
    });
    let welcome = Welcome {
        parameters: config.parameters(),
        connection_id: random(),
        admitted: config.admission == Admission::Everyone || ticket.is_some(),
        choices: [down.0, up.0],
        backups: config.backups.clone(),
    };
    let status = Status::Welcome(&noise.write(&welcome.bytes()).ok_or(Unreadable)?);
    let agreement = Agreement {
        direction: Direction::Down,
        own: welcome.parameters,
        theirs: hello.parameters,
        codecs: [down.1, up.1],
        server_key: key.map(SecretKey::public),
    };
    Ok(Box::new(Pending {
        attempt: open.attempt,
        framer: agreement.framer(welcome.connection_id, noise.split()),
        agreement,
        token: hello.token.to_vec(),
        expiry: now + config.handshake_time(ticket.is_some()),
        ticket,
        answer: status.answer(open.attempt),
    }))
}
