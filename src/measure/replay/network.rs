//! What a replay needs of the simulated network and of the real one.

use std::time::Duration;

use super::{Error, Message};
use crate::codec::Direction;
use crate::transport::{self, EndpointStats, Event, SendOptions};

pub(in crate::measure) type Sent = Result<transport::MessageId, transport::Error>;

/// Open connections, numbered as in the script, with a clock that stood at zero once all were open.
pub(in crate::measure) trait Network {
    fn now(&self) -> Duration;
    fn send(&mut self, message: &Message, data: &[u8], options: SendOptions) -> Sent;
    /// The next event before `until`, with its connection and the direction in which it came.
    fn next_event(&mut self, until: Duration) -> Result<Option<(usize, Direction, Event)>, Error>;
    fn stats(&self) -> Vec<EndpointStats>;

    /// The bytes that are not acknowledged yet.
    fn sending(&self) -> u64 {
        self.stats().iter().map(|it| it.total.queues.sending).sum()
    }
}
