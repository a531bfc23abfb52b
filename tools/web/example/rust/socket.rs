//! axum's WebSocket with a pgtp session. Another game can use this file as it is.

use axum::extract::ws::{self, CloseFrame, WebSocket};
use pgtp::codec::Compression;
use pgtp::codec::websocket::{Message, Received, Session};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub const MAX_MESSAGE: usize = 1024;

pub struct CompressedSocket {
    socket: WebSocket,
    session: Session,
    buffer: Vec<u8>,
}

impl CompressedSocket {
    pub async fn accept(
        mut socket: WebSocket,
        offers: &[Compression],
        query: &str,
    ) -> Result<Self> {
        let (session, greeting) = Session::server(offers, query)?;
        if let Some(greeting) = greeting {
            socket.send(ws::Message::text(greeting)).await?;
        }
        Ok(Self {
            socket,
            session: session.with_max_message(MAX_MESSAGE),
            buffer: Vec::new(),
        })
    }

    pub async fn send(&mut self, message: Message<'_>) -> Result<()> {
        let frame = owned(self.session.send(message, &mut self.buffer)?);
        Ok(self.socket.send(frame).await?)
    }

    /// The next text or binary message, or `None` once the client has gone.
    pub async fn receive(&mut self) -> Result<Option<ws::Message>> {
        while let Some(frame) = self.socket.recv().await.transpose()? {
            let frame = match &frame {
                ws::Message::Text(text) => Message::Text(text),
                ws::Message::Binary(bytes) => Message::Binary(bytes),
                _ => continue,
            };
            match self.session.receive(frame, &mut self.buffer) {
                Ok(Received::Decoded(message) | Received::Plain(message)) => {
                    return Ok(Some(owned(message)));
                }
                Ok(Received::Greeting(_) | Received::Answer) => {}
                Err(error) => {
                    let (code, reason) = (error.close_code(), "".into());
                    let close = ws::Message::Close(Some(CloseFrame { code, reason }));
                    self.socket.send(close).await?;
                    return Err(error.into());
                }
            }
        }
        Ok(None)
    }
}

fn owned(message: Message) -> ws::Message {
    match message {
        Message::Text(text) => ws::Message::text(text),
        Message::Binary(bytes) => ws::Message::binary(bytes.to_vec()),
    }
}
