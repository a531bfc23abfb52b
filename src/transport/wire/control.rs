//! The bodies of KEEPALIVE and CLOSE.

use super::cursor::put_sized;
use super::{Cursor, Malformed, put_varint};
use crate::transport::Farewell;

/// A probe, or with ACK its answer. Bytes after these fields are for extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keepalive {
    /// From the server: the game has accepted the connection.
    pub admitted: bool,
    /// Seven bits that match an answer to its probe.
    pub probe: u8,
    /// In an answer: how many datagrams had arrived, up to and with the probe.
    pub received: Option<u64>,
}

impl Keepalive {
    pub fn read(body: &[u8], answer: bool) -> Result<Self, Malformed> {
        let mut cursor = Cursor(body);
        let first = cursor.byte()?;
        let received = answer.then(|| cursor.varint()).transpose()?;
        Ok(Self {
            admitted: first >= 0x80,
            probe: first & 0x7f,
            received,
        })
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.push(u8::from(self.admitted) << 7 | self.probe);
        if let Some(received) = self.received {
            put_varint(out, received);
        }
    }
}

/// Who ended a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Game = 0,
    Refusal = 1,
    /// The transport, because its peer broke a rule or a budget.
    Fault = 2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Close {
    pub cause: Cause,
    pub farewell: Farewell,
}

impl Close {
    pub fn read(body: &[u8]) -> Result<Self, Malformed> {
        let mut cursor = Cursor(body);
        let cause = match cursor.byte()? {
            0 => Cause::Game,
            1 => Cause::Refusal,
            _ => Cause::Fault,
        };
        let code = cursor.u32()?;
        let farewell = Farewell::new(code, &String::from_utf8_lossy(cursor.sized()?));
        Ok(Self { cause, farewell })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.cause as u8);
        out.extend_from_slice(&self.farewell.code.to_be_bytes());
        put_sized(out, self.farewell.text.as_bytes());
    }
}
