use std::sync::Arc;

use super::frame::{Reader, Writer};
use super::terms::{self, Id, Terms};
use super::{Message, Received, SessionError};
use crate::codec::compression::{Method, Offers};
use crate::codec::{Codec, Compression, Direction, Error};

/// One end of a WebSocket. Give it every text and binary frame that arrives, and send every frame
/// that it gives you, in order. [`Compression`] says which codec is used.
///
/// Its calls take a `buffer` to work in, which many sessions can share.
pub struct Session {
    stage: Stage,
    writer: Option<Writer>,
    reader: Option<Reader>,
    compression: Option<Arc<str>>,
    max_message: usize,
}

enum Stage {
    /// A client before the first frame.
    Offered {
        offers: [Offers; 2],
        nonce: String,
    },
    /// A server, until this text comes back. What the client sends before it is plain.
    Greeted(String),
    Settled,
}

/// The choice for each direction, down and then up.
type Methods = [Option<Arc<Method>>; 2];

impl Session {
    /// The client's end, and a parameter to add at the end of its URL's query. Nobody else should
    /// be able to guess `random`.
    pub fn client(offers: &[Compression], random: u64) -> (Self, String) {
        let offers = Direction::ALL.map(|direction| Offers::new(offers, direction));
        let nonce = format!("{random:00$x}", Terms::NONCE_DIGITS);
        let [down, up] = offers.each_ref().map(ids);
        let terms = Terms {
            nonce: &nonce,
            ids: [&down, &up],
        };
        let query = terms.offer();
        (Self::new(Stage::Offered { offers, nonce }), query)
    }

    /// The server's end for a request with this URL or query, and the text to send as its first
    /// frame. There is none if the connection stays plain.
    pub fn server(
        offers: &[Compression],
        url: &str,
    ) -> Result<(Self, Option<String>), SessionError> {
        let plain = (Self::new(Stage::Settled), None);
        let Some(offer) = Terms::from_url(url) else {
            return Ok(plain);
        };
        let offers = Direction::ALL.map(|direction| Offers::new(offers, direction));
        let (methods, [down, up]) = choose(&offers, &offer);
        if down.is_none() && up.is_none() {
            return Ok(plain);
        }
        let ids = [down.as_slice(), up.as_slice()];
        let greeting = Terms { ids, ..offer }.greeting();
        let mut session = Self::new(Stage::Greeted(greeting.clone()));
        session.start(Direction::Down, &methods)?;
        Ok((session, Some(greeting)))
    }

    fn new(stage: Stage) -> Self {
        Self {
            stage,
            writer: None,
            reader: None,
            compression: None,
            max_message: usize::MAX,
        }
    }

    fn start(&mut self, sends: Direction, methods: &Methods) -> Result<(), Error> {
        if let Some(method) = &methods[sends as usize] {
            self.writer = Some(Writer::new(method.codec.stream_encoder()?, sends));
        }
        let receives = sends.reversed();
        if let Some(method) = &methods[receives as usize] {
            self.reader = Some(Reader::new(method.codec.stream_decoder()?, receives));
        }
        self.compression = (methods.iter().flatten().next()).map(|method| method.name.clone());
        Ok(())
    }

    /// Refuses received messages that are longer than this. A frame can be one byte longer than its
    /// message, so allow that in the WebSocket library's own limit, which is the only one by default.
    #[must_use]
    pub fn with_max_message(mut self, bytes: usize) -> Self {
        self.max_message = bytes;
        self
    }

    /// The [name](Compression::name) of what the ends use: from server to client, or else the other
    /// way. A client knows after the server's first frame.
    pub fn compression(&self) -> Option<&str> {
        self.compression.as_deref()
    }

    /// The frame for a message. A client's messages are compressed up to 64 KiB, and a server's up
    /// to 1 MiB. Longer ones go as they are.
    pub fn send<'a>(
        &mut self,
        message: Message<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Message<'a>, SessionError> {
        match &mut self.writer {
            Some(writer) => Ok(writer.write(message, buffer)?),
            None => Ok(message),
        }
    }

    /// The frame for a message that is not compressed, and has no effect on the size of any other.
    pub fn send_secret<'a>(&self, message: Message<'a>, buffer: &'a mut Vec<u8>) -> Message<'a> {
        match self.writer {
            Some(_) => Writer::plain(message, buffer),
            None => message,
        }
    }

    /// Reads a frame. After an error, close the socket.
    pub fn receive<'a>(
        &mut self,
        frame: Message<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Received<'a>, SessionError> {
        let received = match (&self.stage, frame, &mut self.reader) {
            (Stage::Offered { .. }, ..) => self.receive_first(frame)?,
            (Stage::Greeted(greeting), Message::Text(text), _) if text == greeting => {
                self.stage = Stage::Settled;
                Received::Answer
            }
            (Stage::Settled, Message::Binary(frame), Some(reader)) => {
                reader.read(frame, self.max_message, buffer)?
            }
            _ => Received::Plain(frame),
        };
        match received {
            Received::Plain(message) if message.as_bytes().len() > self.max_message => {
                Err(SessionError::TooLong(self.max_message))
            }
            _ => Ok(received),
        }
    }

    fn receive_first<'a>(&mut self, frame: Message<'a>) -> Result<Received<'a>, SessionError> {
        let stage = std::mem::replace(&mut self.stage, Stage::Settled);
        let (Stage::Offered { offers, nonce }, Message::Text(text)) = (stage, frame) else {
            return Ok(Received::Plain(frame));
        };
        let Some(greeting) = Terms::from_greeting(text).filter(|terms| terms.nonce == nonce) else {
            return Ok(Received::Plain(frame));
        };
        let (methods, chosen) = choose(&offers, &greeting);
        if chosen.each_ref().map(Option::as_slice) != greeting.ids {
            return Err(SessionError::Malformed(
                "it names a codec that was not offered",
            ));
        }
        self.start(Direction::Up, &methods)?;
        Ok(Received::Greeting(text.into()))
    }
}

fn ids(offers: &Offers) -> Vec<Id> {
    offers.ids().into_iter().map(terms::id).collect()
}

/// In each direction, the first of the peer's codecs that this end has too.
fn choose(offers: &[Offers; 2], peer: &Terms) -> (Methods, [Option<Id>; 2]) {
    let choices = [0, 1].map(|way| Offers::choose(peer.ids[way], &ids(&offers[way])));
    (
        [0, 1].map(|way| offers[way].take(choices[way].map(|choice| choice.1)).method),
        [0, 1].map(|way| choices[way].map(|choice| peer.ids[way][choice.0])),
    )
}
