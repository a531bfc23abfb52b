//! The client's offer, which is in its URL, and the server's greeting. Both have the same fields.

/// They differ, so that a server that sends the query back does not seem to greet.
const OFFER: &str = "pgtp=1.";
const GREETING: &str = "pgtp:1.";

/// The start of a fingerprint, in hexadecimal.
pub(super) type Id = [u8; 8];

pub(super) fn id(fingerprint: [u8; 4]) -> Id {
    let digits = format!("{:08x}", u32::from_be_bytes(fingerprint));
    *digits.as_bytes().first_chunk().expect("it is padded")
}

pub(super) struct Terms<'a> {
    /// The client's random number, which keeps a game's message from passing as a greeting.
    pub nonce: &'a str,
    /// Down, then up.
    pub ids: [&'a [Id]; 2],
}

impl<'a> Terms<'a> {
    pub const NONCE_DIGITS: usize = 16;

    pub fn from_url(url: &'a str) -> Option<Self> {
        let parameter = url.rsplit(['?', '&']).next()?;
        Self::read(parameter.strip_prefix(OFFER)?)
    }

    pub fn from_greeting(text: &'a str) -> Option<Self> {
        Self::read(text.strip_prefix(GREETING)?)
    }

    fn read(text: &'a str) -> Option<Self> {
        let mut fields = text.split('.');
        let nonce = fields.next()?;
        let mut list = || match fields.next()?.as_bytes().as_chunks() {
            (ids, []) => Some(ids),
            _ => None,
        };
        let ids = [list()?, list()?];
        (nonce.len() == Self::NONCE_DIGITS && fields.next().is_none())
            .then_some(Self { nonce, ids })
    }

    pub fn offer(&self) -> String {
        self.written(OFFER)
    }

    pub fn greeting(&self) -> String {
        self.written(GREETING)
    }

    fn written(&self, prefix: &str) -> String {
        let mut text = String::from(prefix) + self.nonce;
        for ids in self.ids {
            text.push('.');
            text.extend(ids.as_flattened().iter().map(|&digit| char::from(digit)));
        }
        text
    }
}

/// The URL as the game wrote it, before a client added its offer.
pub fn without_offer(url: &str) -> &str {
    match url.rfind(['?', '&']) {
        Some(end) if Terms::from_url(url).is_some() => &url[..end],
        _ => url,
    }
}
