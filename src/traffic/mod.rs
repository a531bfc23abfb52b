//! Captures in and out.
//!
//! [`read`] streams every UDP datagram and TCP segment of a pcap or pcapng file. [`Capture`] picks
//! one server's traffic out of such a file, by connection and direction. [`Recorder`] writes one
//! from inside a game.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use pgtp::traffic::{Capture, Filter};
//!
//! let mut capture = Capture::open(std::fs::File::open("match.pcapng")?, Filter::default())?;
//! println!("the server is {}", capture.server());
//! capture.read(|message| println!("{} bytes {}", message.payload.len(), message.direction))?;
//! # Ok(())
//! # }
//! ```

mod capture;
mod connections;
mod error;
mod file;
mod frame;
mod packet;
mod reader;
mod recorder;
mod server;
mod summary;
mod tcp;

pub use capture::{Capture, Message};
pub use error::{Error, Warning};
pub use packet::{Endpoint, Packet, Protocol};
pub use reader::read;
pub use recorder::{Recorded, Recorder, RecorderConfig};
pub use server::{Filter, Server};
pub use summary::{Flow, Summary, Totals};
