//! The messages to replay, in memory.

use std::io::{Read, Seek};
use std::ops::Range;
use std::time::Duration;

use foldhash::HashMap;

use super::Error;
use crate::codec::Direction;
use crate::traffic::Capture;
use crate::transport::Delivery;

/// The memory that a script may take, with each message counted as its bytes and its entry.
const MAX_MEMORY: usize = 1 << 30;
/// A longer silence in a connection is cut to this. It would show only keepalives.
const MAX_SILENCE: Duration = Duration::from_secs(300);
const MAX_CHANNELS: u8 = 64;

/// One message of a [`Script`].
pub struct Message {
    /// From the first message of the script.
    pub time: Duration,
    /// Counts from 0.
    pub connection: usize,
    /// Which way it goes.
    pub direction: Direction,
    /// The channel that it was recorded on, if the capture says.
    pub delivery: Option<Delivery>,
    bytes: Range<usize>,
}

/// Both directions of every connection to a capture's server.
pub struct Script {
    messages: Vec<Message>,
    bytes: Vec<u8>,
    connections: usize,
}

/// Turns one connection's recorded times into times that never step back or leap.
struct Clock {
    connection: usize,
    recorded: Duration,
    time: Duration,
}

/// Other transports have more channels.
fn within_limit(delivery: Delivery) -> Delivery {
    match delivery {
        Delivery::UnreliableOrdered(number) => Delivery::UnreliableOrdered(number % MAX_CHANNELS),
        Delivery::ReliableOrdered(number) => Delivery::ReliableOrdered(number % MAX_CHANNELS),
        other => other,
    }
}

impl Script {
    /// Loads the messages of the first `length` of a capture, or all of them, up to 1 GiB.
    pub fn load<R: Read + Seek>(
        capture: &mut Capture<R>,
        length: Option<Duration>,
    ) -> Result<Self, Error> {
        let mut script = Self {
            messages: Vec::new(),
            bytes: Vec::new(),
            connections: 0,
        };
        let (mut clocks, mut start) = (HashMap::default(), None);
        capture.read(|message| {
            let since_start = message
                .time
                .saturating_sub(*start.get_or_insert(message.time));
            if length.is_some_and(|length| since_start >= length) || script.memory() > MAX_MEMORY {
                return;
            }
            let connection = clocks.len();
            let clock = clocks.entry(message.connection).or_insert(Clock {
                connection,
                recorded: message.time,
                time: since_start,
            });
            clock.time += message.time.saturating_sub(clock.recorded).min(MAX_SILENCE);
            clock.recorded = clock.recorded.max(message.time);
            let bytes = script.bytes.len()..script.bytes.len() + message.payload.len();
            script.bytes.extend_from_slice(message.payload);
            script.messages.push(Message {
                time: clock.time,
                connection: clock.connection,
                direction: message.direction,
                delivery: message.channel.map(within_limit),
                bytes,
            });
        })?;
        script.connections = clocks.len();
        script.messages.sort_by_key(|message| message.time);
        match script.memory() {
            0 => Err(Error::Empty),
            1..=MAX_MEMORY => Ok(script),
            _ => Err(Error::TooLarge("1 GiB of messages")),
        }
    }

    fn memory(&self) -> usize {
        self.bytes.len() + self.messages.len() * size_of::<Message>()
    }

    /// The recorded channel that carries the most bytes, if any is recorded.
    pub fn busiest_channel(&self) -> Option<Delivery> {
        let mut totals: Vec<(Delivery, usize)> = Vec::new();
        for message in &self.messages {
            match totals.iter_mut().find(|it| Some(it.0) == message.delivery) {
                Some((_, total)) => *total += message.bytes.len(),
                None => totals.extend(message.delivery.map(|new| (new, message.bytes.len()))),
            }
        }
        Some(totals.into_iter().max_by_key(|&(_, total)| total)?.0)
    }

    /// Sends every message as the replay's settings say, whatever was recorded.
    pub fn forget_channels(&mut self) {
        self.messages
            .iter_mut()
            .for_each(|message| message.delivery = None);
    }

    /// The ordered channels that its ends must declare.
    pub(super) fn channels(&self) -> u8 {
        let numbers = self
            .messages
            .iter()
            .filter_map(|message| match message.delivery? {
                Delivery::UnreliableOrdered(number) | Delivery::ReliableOrdered(number) => {
                    Some(number)
                }
                _ => None,
            });
        numbers.max().unwrap_or(0) + 1
    }

    /// How many connections it has.
    pub fn connections(&self) -> usize {
        self.connections
    }

    /// The time from its first message to its last.
    pub fn duration(&self) -> Duration {
        self.messages
            .last()
            .map_or(Duration::ZERO, |message| message.time)
    }

    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Each connection's messages, the earliest first.
    pub fn by_connection(&self) -> Vec<Vec<&Message>> {
        let mut connections = vec![Vec::new(); self.connections];
        for message in &self.messages {
            connections[message.connection].push(message);
        }
        connections
    }

    /// The bytes of one of its messages.
    pub fn payload(&self, message: &Message) -> &[u8] {
        &self.bytes[message.bytes.clone()]
    }
}
