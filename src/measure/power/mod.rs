//! Compares ways to save a radio's energy on one [`Script`].
//!
//! Each scheme but the oracle runs real endpoints on a virtual clock, over a link that drops what
//! meets a radio that is not on. Energy is modelled from the sleeps that were really taken.

mod oracle;
mod play;
mod player;
mod predictor;
mod report;
mod scheme;
mod setup;
mod simulation;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use self::play::{Span, Timeline};
use self::report::Outcome;
pub use self::report::{Accuracy, Arrival, Comparison, Row, StateLatency, Trace};
pub use self::scheme::Scheme;
pub use self::setup::Settings;
use self::setup::clients;
use self::simulation::Simulation;
use super::replay::{Error, Script};

/// Replays the script under every [`Scheme`]. `progress` is told what share is done.
pub fn compare(
    script: &Script,
    settings: &Settings,
    progress: impl Fn(f64) + Sync,
) -> Result<Comparison, Error> {
    settings
        .power
        .check()
        .map_err(crate::transport::Error::Config)?;
    let clients = clients(script, settings);
    // The oracle is computed, from what the others give.
    let [schemes @ .., _] = Scheme::ALL;
    let (done, runs) = (AtomicUsize::new(0), schemes.len() * clients.len());
    let run = |scheme: Scheme, client| {
        let outcome = Simulation::run(script, settings, scheme, client);
        progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / runs as f64);
        outcome
    };
    let run_all = |scheme| -> Result<Vec<Outcome>, Error> {
        clients
            .par_iter()
            .map(|client| run(scheme, client))
            .collect()
    };
    let always_on = run_all(Scheme::AlwaysOn)?;
    let row = |scheme, outcomes: &[Outcome]| Row::new(scheme, outcomes, &always_on, &clients);
    let pgtp = run_all(Scheme::Pgtp)?;
    let others = schemes.par_iter().map(|&scheme| match scheme {
        Scheme::AlwaysOn => Ok(row(scheme, &always_on)),
        Scheme::Pgtp => Ok(row(scheme, &pgtp)),
        _ => Ok(row(scheme, &run_all(scheme)?)),
    });
    let mut power = others.collect::<Result<Vec<_>, Error>>()?;
    let mean_wait_ms = row(Scheme::Pgtp, &pgtp).mean_latency_ms - power[0].mean_latency_ms;
    let oracle = oracle::outcomes(settings, &clients, &always_on, mean_wait_ms / 1e3);
    power.push(row(Scheme::Oracle, &oracle));
    let busiest = clients.iter().max_by_key(|client| client.messages.len());
    Ok(Comparison {
        power,
        prediction: Accuracy::of(clients.iter().map(|client| &client.play), &settings.power),
        trace: busiest.map_or_else(Trace::default, |client| {
            Trace::new(&client.play, &pgtp[client.index])
        }),
    })
}
