//! The two Noise messages. A plain connection passes the same greetings unchanged.

use snow::{Builder, HandshakeState};

use crate::transport::seal::Secret;
use crate::transport::wire::{Attempt, Open, Sealing};
use crate::transport::{PublicKey, SecretKey};

/// More than any message adds to its greeting.
const MAX_OVERHEAD: usize = 128;

/// Reads or writes a message.
type Step = fn(&mut HandshakeState, &[u8], &mut [u8]) -> Result<usize, snow::Error>;

pub(super) struct Noise(Option<Box<HandshakeState>>);

impl Noise {
    pub fn initiator(
        attempt: Attempt,
        sealing: Sealing,
        server: Option<&PublicKey>,
    ) -> Option<Self> {
        Self::build(attempt, sealing, |name, prologue| {
            let builder = Builder::new(name.parse()?).prologue(prologue)?;
            match server {
                Some(key) => builder.remote_public_key(&key.0)?.build_initiator(),
                None => builder.build_initiator(),
            }
        })
    }

    pub fn responder(attempt: Attempt, sealing: Sealing, key: Option<&SecretKey>) -> Option<Self> {
        Self::build(attempt, sealing, |name, prologue| {
            let secret = key.map_or(&[][..], |key| key.secret.as_slice());
            Builder::new(name.parse()?)
                .prologue(prologue)?
                .local_private_key(secret)?
                .build_responder()
        })
    }

    fn build(
        attempt: Attempt,
        sealing: Sealing,
        build: impl FnOnce(&str, &[u8]) -> Result<HandshakeState, snow::Error>,
    ) -> Option<Self> {
        let name = match sealing {
            Sealing::Plain => return Some(Self(None)),
            Sealing::NamedKey(_) => "Noise_NK_25519_ChaChaPoly_SHA256",
            Sealing::AnyKey => "Noise_NX_25519_ChaChaPoly_SHA256",
        };
        let state = build(name, &Open::prologue(attempt, sealing)).ok()?;
        Some(Self(Some(Box::new(state))))
    }

    /// What the first message adds to its greeting.
    pub fn first_overhead(sealing: Sealing) -> usize {
        match sealing {
            Sealing::Plain => 0,
            Sealing::NamedKey(_) => 48,
            Sealing::AnyKey => 32,
        }
    }

    pub fn write(&mut self, greeting: &[u8]) -> Option<Vec<u8>> {
        self.transform(greeting, HandshakeState::write_message)
    }

    /// A message that fails to authenticate leaves the handshake able to read another.
    pub fn read(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        self.transform(message, HandshakeState::read_message)
    }

    fn transform(&mut self, input: &[u8], step: Step) -> Option<Vec<u8>> {
        let Some(state) = &mut self.0 else {
            return Some(input.to_vec());
        };
        let mut output = vec![0; input.len() + MAX_OVERHEAD];
        let length = step(state, input, &mut output).ok()?;
        output.truncate(length);
        Some(output)
    }

    pub fn server_key(&self) -> Option<PublicKey> {
        self.0
            .as_ref()?
            .get_remote_static()?
            .try_into()
            .ok()
            .map(PublicKey)
    }

    /// The secrets for sending and for receiving, after both messages.
    pub fn split(&mut self) -> Option<[Secret; 2]> {
        let state = self.0.as_mut()?;
        let (up, down) = state.dangerously_get_raw_split();
        Some(
            if state.is_initiator() {
                [up, down]
            } else {
                [down, up]
            }
            .map(Secret::new),
        )
    }
}
