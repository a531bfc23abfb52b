//! `pgtp tunnel`. Each flow of the game has a PGTP connection of its own, so no byte is spent on
//! telling flows apart, none waits for another, and no codec sees two of them.

mod args;
mod connect;
mod connection;
mod dispatcher;
mod files;
mod meter;
mod opening;
mod ports;
mod queue;
mod serve;
mod state;
mod status;
mod tcp;
mod udp;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use pgtp::codec::Direction;
use pgtp::transport::{Admission, Config, History, SharedSecret};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, watch};

pub use self::args::Args;
use self::args::{Common, End};
use self::connect::Client;
use self::meter::{Meter, Totals};
use self::serve::Server;
use self::state::Tunnel;
use self::status::{Layout, Remark};
use crate::interrupt;
use crate::output::note;

/// How long a stopped end waits for its goodbyes to be answered.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// IPv6 and UDP.
const LONGEST_HEADERS: usize = 48;
/// What a client's OPEN has room for.
const MAX_OFFERS: usize = 7;

pub fn run(args: &Args) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    match &args.end {
        End::Serve(args) => {
            let common = &args.common;
            let config = config(common, files::server_secret)?;
            let key = files::key(args.key.as_deref(), &common.secret)?;
            let server = runtime.block_on(Server::bind(args, config, key))?;
            let (layout, work) = (server.layout.clone(), |tunnel| server.run(tunnel));
            operate(runtime, common, Direction::Down, layout, work)
        }
        End::Connect(args) => {
            let common = &args.common;
            let few = common.model.len() <= MAX_OFFERS;
            ensure!(few, "a client takes at most {MAX_OFFERS} models");
            let config = config(common, files::client_secret)?;
            let client = runtime.block_on(Client::bind(args))?;
            let layout = client.layout.clone();
            let work = |tunnel| client.run(args, config, tunnel);
            operate(runtime, common, Direction::Up, layout, work)
        }
    }
}

fn config(args: &Common, secret: fn(&Path) -> Result<SharedSecret>) -> Result<Config> {
    let mut config = Config::default();
    config.compression = files::codecs(&args.model)?;
    if args.history {
        config.history = History::ALL;
    }
    config.shared_secret = Some(secret(&args.secret)?);
    config.admission = Admission::Everyone;
    config.tuning.max_datagram = usize::from(args.mtu) - LONGEST_HEADERS;
    config.limits.max_message = u16::MAX.into();
    config.tuning.window = queue::WINDOW;
    // Credit can come back before the acknowledgement does, so the window alone is too little.
    config.limits.send_queue = 2 * queue::WINDOW;
    config.limits.receive_budget = config.limits.send_queue;
    // Each flow keeps to its own window, and a stream cannot go on with a message refused.
    let queues = 4 * usize::from(args.max_flows);
    config.limits.total_send_queue = config.limits.send_queue.saturating_mul(queues);
    config.limits.total_receive_budget = config.limits.total_send_queue;
    config.timeout = args.timeout;
    config.keepalive = config.keepalive.min(args.timeout / 4);
    config.tuning.connect_timeout = config.tuning.connect_timeout.min(args.timeout);
    Ok(config)
}

/// Runs an end whose sockets are bound, until it fails or is stopped.
fn operate<F: Future<Output = Result<()>>>(
    runtime: Runtime,
    args: &Common,
    taking: Direction,
    layout: Layout,
    work: impl FnOnce(Arc<Tunnel>) -> F,
) -> Result<()> {
    let (stopper, stop) = watch::channel(false);
    interrupt::on_first(move || _ = stopper.send(true));
    let (remarks, remarked) = mpsc::sync_channel(256);
    let record = args.record.as_deref();
    let tunnel = Arc::new(Tunnel {
        lifetime: args.lifetime,
        idle: args.idle,
        timeout: args.timeout,
        room: Arc::new(Semaphore::new(args.max_flows.into())),
        meter: Meter {
            totals: Totals::default(),
            recorder: record.map(files::start_recording).transpose()?,
            taking,
        },
        remarks,
        stop,
    });
    announce(&layout, taking, args.json)?;
    let outcome = thread::scope(|scope| {
        let meter = &tunnel.meter;
        let status = scope.spawn(move || status::show(meter, &remarked, args.json));
        let outcome = runtime.block_on(or_give_up(work(tunnel.clone()), &tunnel));
        // This resets every stream that has not ended.
        drop(runtime);
        _ = tunnel.remarks.send(Remark::Stop);
        outcome.and(status.join().expect("printing does not panic"))
    });
    let tunnel = Arc::into_inner(tunnel).expect("the flows went with the runtime");
    let recording = tunnel.meter.recorder.zip(record);
    outcome.and(recording.map_or(Ok(()), |(it, path)| files::finish_recording(it, path)))
}

async fn or_give_up(work: impl Future<Output = Result<()>>, tunnel: &Tunnel) -> Result<()> {
    let last_wait = async {
        tunnel.stopped().await;
        tokio::time::sleep(LAST_WAIT).await;
    };
    tokio::select! {
        outcome = work => outcome,
        () = last_wait => Ok(()),
    }
}

fn announce(layout: &Layout, taking: Direction, json: bool) -> Result<()> {
    if json {
        return status::print_line(&layout.json());
    }
    let server = layout.server;
    match taking {
        Direction::Down => note!("listening on {server}; forwarding {}", layout.game("to")),
        Direction::Up => note!("taking {} for {server}", layout.game("on")),
    }
    Ok(())
}
