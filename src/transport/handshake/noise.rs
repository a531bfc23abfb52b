//! The two Noise messages. A plain connection passes the same greetings unchanged.

use snow::params::NoiseParams;
use snow::{Builder, HandshakeState};

use crate::transport::crypto::Secret;
use crate::transport::wire::{Attempt, Open, Sealing};
use crate::transport::{PublicKey, SecretKey, SharedSecret};

/// More than any message adds to its greeting.
const MAX_OVERHEAD: usize = 128;

/// Reads or writes a message.
type Step = fn(&mut HandshakeState, &[u8], &mut [u8]) -> Result<usize, snow::Error>;

pub(super) struct Noise(Option<Box<HandshakeState>>);

fn builder<'a>(params: NoiseParams) -> Builder<'a> {
    #[cfg(feature = "measure")]
    if let Some(resolver) = super::fixed_keys::resolver() {
        return Builder::with_resolver(params, resolver);
    }
    Builder::new(params)
}

impl Noise {
    pub fn initiator(
        attempt: Attempt,
        sealing: Sealing,
        shared: Option<&SharedSecret>,
        server: Option<&PublicKey>,
    ) -> Option<Self> {
        Self::build(attempt, sealing, shared, |builder| match server {
            Some(key) => builder.remote_public_key(&key.0)?.build_initiator(),
            None => builder.build_initiator(),
        })
    }

    pub fn responder(
        open: &Open,
        shared: Option<&SharedSecret>,
        key: Option<&SecretKey>,
    ) -> Option<Self> {
        Self::build(open.attempt, open.sealing, shared, |builder| {
            let secret = key.map_or(&[][..], |key| key.secret.as_slice());
            builder.local_private_key(secret)?.build_responder()
        })
    }

    fn build(
        attempt: Attempt,
        sealing: Sealing,
        shared: Option<&SharedSecret>,
        finish: impl FnOnce(Builder) -> Result<HandshakeState, snow::Error>,
    ) -> Option<Self> {
        let pattern = match sealing {
            Sealing::Plain => return Some(Self(None)),
            Sealing::NamedKey(_) => "NK",
            Sealing::AnyKey => "NX",
        };
        let modifier = if shared.is_some() { "psk0" } else { "" };
        let name = format!("Noise_{pattern}{modifier}_25519_ChaChaPoly_SHA256");
        let prologue = Open::prologue(attempt, sealing, shared.is_some());
        let mut builder = builder(name.parse().ok()?).prologue(&prologue).ok()?;
        if let Some(shared) = shared {
            builder = builder.psk(0, &shared.0).ok()?;
        }
        Some(Self(Some(Box::new(finish(builder).ok()?))))
    }

    /// What the first message adds to its greeting.
    pub fn first_overhead(sealing: Sealing, shared: bool) -> usize {
        match sealing {
            Sealing::Plain => 0,
            Sealing::AnyKey if !shared => 32,
            Sealing::AnyKey | Sealing::NamedKey(_) => 48,
        }
    }

    pub fn write(&mut self, greeting: &[u8]) -> Option<Vec<u8>> {
        self.transform(greeting, HandshakeState::write_message)
    }

    /// A message that fails to authenticate leaves the handshake able to read another.
    pub fn read(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        if self.has_weak_ephemeral(message) {
            return None;
        }
        self.transform(message, HandshakeState::read_message)
    }

    /// Either message starts with its sender's ephemeral key.
    pub fn has_weak_ephemeral(&self, message: &[u8]) -> bool {
        let key = message.first_chunk().filter(|_| self.0.is_some());
        key.is_some_and(|&key| PublicKey(key).check().is_err())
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
        let key = self.0.as_ref()?.get_remote_static()?;
        key.try_into().ok().map(PublicKey)
    }

    /// The secrets for sending and for receiving, after both messages.
    pub fn split(&mut self) -> Option<[Secret; 2]> {
        let state = self.0.as_mut()?;
        let (up, down) = state.dangerously_get_raw_split();
        let [up, down] = [up, down].map(Secret::new);
        Some(match state.is_initiator() {
            true => [up, down],
            false => [down, up],
        })
    }
}
