//! `native messages CAPTURE` prints what the server sent: a line for each connection, with its
//! messages in hexadecimal. `native time CAPTURE MODEL` prints the nanoseconds that `mix` takes
//! to encode and to decode one of them.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::{self, File};
use std::time::{Duration, Instant};

use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::codec::{Codec, Direction, MAX_PACKET};
use pgtp::traffic::{Capture, Filter};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Messages = Vec<Vec<u8>>;

fn connections(path: &str) -> Result<Vec<Messages>> {
    let mut connections = BTreeMap::<_, Messages>::new();
    Capture::open(File::open(path)?, Filter::default())?.read(|message| {
        if message.direction == Direction::Down {
            let messages = connections.entry(message.connection).or_default();
            messages.push(message.payload.into());
        }
    })?;
    Ok(connections.into_values().collect())
}

fn time(messages: &Messages, mix: &Mix) -> Result<[Duration; 2]> {
    let (mut encoder, mut decoder) = (mix.stream_encoder()?, mix.stream_decoder()?);
    let (mut wire, mut ends) = (Vec::new(), Vec::with_capacity(messages.len()));
    let start = Instant::now();
    for message in messages {
        encoder.encode(message, &mut wire)?;
        ends.push(wire.len());
    }
    let encoding = start.elapsed();

    let (mut buffer, mut from) = (vec![0; MAX_PACKET], 0);
    let start = Instant::now();
    for (end, message) in ends.into_iter().zip(messages) {
        let length = decoder.decode(&wire[from..end], &mut buffer)?;
        assert_eq!(&buffer[..length], message);
        from = end;
    }
    Ok([encoding, start.elapsed()])
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["messages", capture] => {
            let hex = |bytes: &Vec<u8>| String::from_iter(bytes.iter().map(|b| format!("{b:02x}")));
            for messages in connections(capture)? {
                println!("{}", Vec::from_iter(messages.iter().map(hex)).join(" "));
            }
        }
        ["time", capture, model] => {
            let model = Model::from_bytes(&fs::read(model)?)?;
            let mix = Mix::trained(Level::Default, &model, Direction::Down);
            let connections = connections(capture)?;
            let count = connections.iter().map(Vec::len).sum::<usize>() as f64;
            let mut each = [0.0; 2];
            for messages in &connections {
                for (each, spent) in each.iter_mut().zip(time(messages, &mix)?) {
                    *each += spent.as_nanos() as f64 / count;
                }
            }
            println!("{each:?}");
        }
        _ => return Err("usage: native messages CAPTURE | native time CAPTURE MODEL".into()),
    }
    Ok(())
}
