//! PGTP on real UDP sockets.
//!
//! A [`Host`] is an [`Endpoint`](crate::transport::Endpoint) with a socket and a clock. It starts no
//! thread: it works while you call [`poll`](Host::poll), which never blocks, or
//! [`wait`](Host::wait), which does. With the feature `tokio`, `AsyncHost` waits with `.await`.
//!
//! ```
//! use pgtp::net::Host;
//! use pgtp::transport::{Compression, Config, Delivery, Event, SecretKey};
//!
//! let config = Config::default().compress(Compression::mix());
//! let key = SecretKey::generate();
//! let mut server = Host::listen("127.0.0.1:0", config.clone(), key.clone())?;
//! let address = server.local_addr()?;
//! std::thread::spawn(move || -> Result<(), pgtp::net::Error> {
//!     loop {
//!         match server.wait(None)? {
//!             Some(Event::Request { peer, .. }) => server.accept(peer)?,
//!             Some(Event::Message { peer, delivery, data }) => _ = server.send(peer, &data, delivery),
//!             _ => {}
//!         }
//!     }
//! });
//!
//! let (mut client, peer) = Host::connect(address, config, key.public(), b"")?;
//! client.send(peer, b"hello", Delivery::ReliableOrdered(0))?;
//! assert!(matches!(client.wait(None)?, Some(Event::Message { data, .. }) if data == "hello"));
//! # Ok::<(), pgtp::net::Error>(())
//! ```

mod batch;
mod blocking;
mod calls;
mod clock;
mod driver;
mod key_file;
mod port;
#[cfg(feature = "capture")]
mod record;
#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
mod sendmsg;
mod shedding;
mod socket;
#[cfg(feature = "tokio")]
mod tokio;

pub use blocking::Host;
pub use driver::Driver;
pub use key_file::{read_key, read_secret, write_key, write_secret};

#[cfg(feature = "tokio")]
pub use self::tokio::AsyncHost;
use crate::transport::{self, Closed};

/// Why a host could not be made, or cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The socket failed. Trouble with any one peer is never reported here.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The endpoint refused the call.
    #[error(transparent)]
    Transport(#[from] transport::Error),
    /// The connection was not made.
    #[error("could not connect: {0}")]
    NotConnected(Box<Closed>),
}
