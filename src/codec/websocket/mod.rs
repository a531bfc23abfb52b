//! `stream` compression for a WebSocket, with any WebSocket library.
//!
//! A [`Session`] stands between the game and its socket, for one peer and both directions. It agrees
//! on a codec, and passes messages on unchanged if the peer has none in common or has never heard of
//! pgtp. The npm package is this same code. `docs/formats/websocket.md` has the format.
//!
//! ```
//! use pgtp::codec::Compression;
//! use pgtp::codec::websocket::{Message, Received, Session};
//!
//! let offers = [Compression::mix()];
//! let (mut sent, mut read) = (Vec::new(), Vec::new());
//! # let random = 7;
//! let (mut client, query) = Session::client(&offers, random);
//! let (mut server, greeting) = Session::server(&offers, &format!("/game?{query}"))?;
//!
//! // The greeting is the server's first frame, and the client answers it.
//! let greeting = greeting.expect("they have a codec in common");
//! if let Received::Greeting(answer) = client.receive(Message::Text(&greeting), &mut read)? {
//!     server.receive(Message::Text(&answer), &mut read)?;
//! }
//!
//! let frame = server.send(Message::Text("snapshot"), &mut sent)?;
//! assert_eq!(client.receive(frame, &mut read)?, Received::Decoded(Message::Text("snapshot")));
//! # Ok::<(), pgtp::codec::websocket::SessionError>(())
//! ```

mod error;
mod frame;
mod message;
mod session;
mod terms;

pub use error::SessionError;
pub use message::{Message, Received};
pub use session::Session;
pub use terms::without_offer;
