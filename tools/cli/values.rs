//! The values that options take.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use humantime::format_duration;

use pgtp::traffic::{Filter, HostAddress, Ports, Protocol};

/// Which server's traffic to take.
#[derive(clap::Args)]
pub struct ServerArgs {
    /// The server's port, or several, as in 7777,8000-8009 [default: the game's]
    ///
    /// Every connection to any of these ports is taken. Without the option, the game is what
    /// behaves most like one: long-lived and steady, with small packets both ways. `pgtp flows`
    /// shows what was taken.
    #[arg(long, value_name = "PORTS")]
    port: Vec<Ports>,
    /// The server's address, with or without a port; or its MAC address, where hosts share one
    ///
    /// An address alone takes the game's matches on all of that server's ports. Name the other end
    /// if the player was taken for the server.
    #[arg(long = "server", value_name = "ADDRESS")]
    server_address: Option<HostAddress>,
    /// The server's protocol [default: the game's]
    #[arg(long, value_parser = one_of(Protocol::ALL))]
    protocol: Option<Protocol>,
    /// For an ENet game: take what the ENet hook would see, without ENet's header and checksum
    ///
    /// Capture the game with no compressor. Without the option, datagrams are measured whole, as
    /// the tunnel carries them. `flows` always counts them whole.
    #[arg(long)]
    enet: bool,
}

impl ServerArgs {
    pub fn filter(&self) -> Filter {
        Filter {
            ports: self.port.iter().flat_map(Ports::iter).collect(),
            host: self.server_address,
            protocol: self.protocol,
            enet: self.enet,
        }
    }
}

/// Takes any of these values, as it prints.
pub fn one_of<T, const N: usize>(values: [T; N]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Display + Send + Sync + 'static,
{
    // clap keeps its names for the life of the program.
    let names = values.map(|value| &*value.to_string().leak());
    PossibleValuesParser::new(names).try_map(move |text| {
        let named = names.iter().position(|name| *name == text);
        named
            .map(|index| values[index])
            .ok_or("not a possible value")
    })
}

pub const MINUTE: u64 = 60_000;
pub const DAY: u64 = 24 * 60 * MINUTE;

/// Takes a time such as `150ms`, within so many milliseconds.
pub fn time(millis: RangeInclusive<u64>) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    let [least, most] = [*millis.start(), *millis.end()].map(Duration::from_millis);
    move |text| match humantime::parse_duration(text) {
        Ok(time) if (least..=most).contains(&time) => Ok(time),
        Ok(time) if time < least => Err(format!("it must be at least {}", format_duration(least))),
        Ok(_) => Err(format!("it must be at most {}", format_duration(most))),
        Err(error) => Err(error.to_string()),
    }
}

/// A share of everything: `5%` or `0.05`.
pub fn share(text: &str) -> Result<f64, String> {
    fraction(text, 1.0).ok_or("write a share up to 100%, such as 5% or 0.05".into())
}

/// Output over input: `40%` or `0.4`. A bare `40` would pass everything, and is refused.
pub fn ratio(text: &str) -> Result<f64, String> {
    let most = if text.ends_with('%') { f64::MAX } else { 2.0 };
    fraction(text, most).ok_or("write a ratio such as 40% or 0.4".into())
}

fn fraction(text: &str, most: f64) -> Option<f64> {
    let value = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().ok()? / 100.0,
        None => text.parse().ok()?,
    };
    (0.0..=most).contains(&value).then_some(value)
}
