//! A chat server: whatever one client says, all hear. See `client.rs`.
//!
//! ```text
//! cargo run -- keygen -o server.key
//! cargo run --example server -- server.key '[::]:7777'
//! ```

use pgtp::net::{Host, read_key};
use pgtp::transport::{Compression, Config, Event};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, key, address] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: server KEY_FILE ADDRESS".into());
    };
    let config = Config::default().compress(Compression::mix());
    let mut server = Host::listen(address, config, read_key(key)?)?;
    println!("listening on {}", server.local_addr()?);
    loop {
        match server.wait(None)? {
            Some(Event::Request { peer, token }) => {
                // Either fails only if the client has left meanwhile.
                _ = match token.is_empty() {
                    true => server.refuse(peer, 1, "give a name"),
                    false => server.accept(peer),
                };
            }
            Some(Event::Message { delivery, data, .. }) => {
                for peer in server.peers().collect::<Vec<_>>() {
                    if let Err(error) = server.send(peer, &data, delivery) {
                        println!("{peer} misses a line: {error}");
                    }
                }
            }
            Some(Event::Connected { peer }) => println!("{peer} joined"),
            Some(Event::Closed { peer, closed }) => println!("{peer} left: {closed}"),
            _ => {}
        }
    }
}
