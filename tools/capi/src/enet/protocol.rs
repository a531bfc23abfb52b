//! What the hook needs to know of ENet 1.3's datagrams, from its `protocol.h`.

const COMMAND_MASK: u8 = 0x0f;
const CONNECT: u8 = 2;
pub(super) const VERIFY_CONNECT: u8 = 3;

/// The places in both handshake commands that are always zero: the high bytes of the MTU, the
/// window size and the channel count.
pub(super) const HANDSHAKE_ZEROS: [usize; 6] = [8, 9, 12, 16, 17, 18];

/// No host has more clients.
pub(super) const MAX_PEERS: usize = 4095;

pub fn first_command(commands: &[u8]) -> Option<u8> {
    commands.first().map(|byte| byte & COMMAND_MASK)
}

/// What a client calls its attempt, and the server's answer repeats.
pub fn connect_id(handshake: &[u8]) -> Option<[u8; 4]> {
    handshake.get(40..)?.first_chunk().copied()
}

pub fn is_handshake(commands: &[u8]) -> bool {
    matches!(first_command(commands), Some(CONNECT | VERIFY_CONNECT))
}
