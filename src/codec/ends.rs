//! Encoders and decoders. Each mode has its own pair, so that a `stream` codec cannot be put on a
//! lossy channel by mistake.

use super::Error;

/// Encodes packets that will all arrive, once and in order.
pub trait StreamEncoder: Send {
    /// Appends the compressed `packet` to `out`. What it appends must be delivered, even if empty.
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error>;
}

/// Decodes what a [`StreamEncoder`] wrote, in the same order.
pub trait StreamDecoder: Send {
    /// Decodes one packet into `out` and returns its length. After an error, every later call
    /// fails with [`Error::StreamBroken`].
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error>;
}

/// Encodes each packet on its own. It keeps no history, so one can serve all connections.
pub trait DatagramEncoder: Send {
    /// Appends the compressed `packet` to `out`.
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error>;
}

/// Decodes what a [`DatagramEncoder`] wrote, in any order.
pub trait DatagramDecoder: Send {
    /// Decodes one packet into `out` and returns its length. An error affects no other packet.
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error>;
}

/// Encodes packets that may be lost, repeated or reordered, drawing on the acknowledged ones.
pub trait AckedEncoder: Send {
    /// Appends the compressed `packet` to `out`. Numbers must increase; consecutive ones cost the
    /// fewest bits. A packet that is encoded and then not sent counts as lost.
    fn encode(&mut self, number: u64, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error>;

    /// Says that the peer's decoder returned `Ok` for this packet. Acks may be lost, late,
    /// repeated or out of order.
    fn acknowledge(&mut self, number: u64);
}

/// Decodes what an [`AckedEncoder`] wrote, in any order.
pub trait AckedDecoder: Send {
    /// Decodes the packet with this number into `out` and returns its length. Acknowledge it only
    /// on `Ok`. A refused packet counts as lost and affects no other.
    fn decode(&mut self, number: u64, input: &[u8], out: &mut [u8]) -> Result<usize, Error>;

    /// The bytes of history that the last call went over again to reach an earlier state, as for a
    /// late packet, and any that it decoded before [`Error::TooLate`]. A few bytes of input can ask
    /// for that, so count it in a peer's budget.
    fn replayed(&self) -> usize {
        0
    }
}
