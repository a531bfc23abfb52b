//! What was taken from a capture, and what was not.

use std::fmt;

use indicatif::HumanCount;
use pgtp::traffic::{Capture, Game, LeftOut, Ports, Reason, Server};
use serde::Serialize;

use crate::input::{Input, Source};
use crate::output;
use crate::output::{note, warning};

/// A longer list of ports is cut in a message.
const PORTS_WIDTH: usize = 60;
/// Traffic that is plainly no game gets a word if it is at least this part of the game's bytes.
const WORTH_A_WORD: u64 = 20;

/// A capture, and the game that was taken from it.
#[derive(Serialize)]
pub struct Origin {
    pub name: String,
    server: Server,
    ports: String,
    pub generated: bool,
    /// What a packet is, if not a whole payload.
    messages: Option<&'static str>,
    left_out: Vec<LeftOut>,
    /// Each warning that reading it gave.
    warnings: Vec<String>,
}

impl Origin {
    pub fn new(source: &Source, capture: &Capture<Input>) -> Self {
        let game = capture.game();
        let enet = capture.unwraps_enet().then_some("ENet commands");
        Self {
            name: source.name(),
            server: game.server,
            ports: game.ports.to_string(),
            generated: capture.is_generated(),
            messages: game.websocket.then_some("WebSocket messages").or(enet),
            left_out: game.left_out.clone(),
            warnings: warnings(capture),
        }
    }

    pub fn all(sources: &[Source], captures: &[Capture<Input>]) -> Vec<Self> {
        let pairs = sources.iter().zip(captures);
        pairs.map(|pair| Self::new(pair.0, pair.1)).collect()
    }

    /// Its warnings as sentences, for a page.
    pub fn cautions(&self) -> impl Iterator<Item = String> {
        (self.warnings.iter()).map(|warning| format!("{}: {warning}.", output::plain(&self.name)))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.generated.then_some(" (generated traffic)");
        let (name, kind) = (output::plain(&self.name), kind.unwrap_or_default());
        write!(f, "{name}{kind}: server {}", self.server)?;
        if self.ports.contains([',', '-']) {
            write!(f, ", ports {}", shortened(&self.ports))?;
        }
        (self.messages).map_or(Ok(()), |messages| write!(f, ", by {messages}"))
    }
}

/// Says on standard error what is wrong with a capture, and what it holds besides the game.
pub fn remark_on(name: &str, capture: &Capture<Input>) {
    for warning in warnings(capture) {
        warning!("{name}: {warning}");
    }
    let game = capture.game();
    let flows = capture.all_flows();
    let ours = flows.filter(|flow| game.direction(flow.connection, flow.source).is_some());
    let least = ours.map(|flow| flow.totals.bytes).sum::<u64>() / WORTH_A_WORD;
    let passed_over = (game.left_out.iter()).filter(|it| !may_be_game(it) && it.bytes >= least);
    let passed_over = Vec::from_iter(passed_over.map(describe)).join("; ");
    if !passed_over.is_empty() {
        let server = game.server;
        note!("{name}: took {server} for the game, and left out {passed_over}");
    }
}

fn warnings(capture: &Capture<Input>) -> Vec<String> {
    let game = capture.game();
    let rivals = game.left_out.iter().filter(|it| may_be_game(it));
    let other_end = game.other_end.map(|end| {
        format!(
            "took {} for the server, but it may be the player: if so, give --server {end}",
            game.server
        )
    });
    (capture.warnings().map(ToString::to_string))
        .chain(rivals.map(|rival| offer(game, rival)))
        .chain(other_end)
        .collect()
}

fn may_be_game(left_out: &LeftOut) -> bool {
    matches!(left_out.reason, Reason::OtherMatch | Reason::Close)
}

/// Says how to take what was left out.
fn offer(game: &Game, rival: &LeftOut) -> String {
    let how = if rival.protocol == game.server.protocol {
        let both = Ports::from_iter(game.ports.iter().chain(rival.ports.iter()));
        let ports = match both.to_string() {
            list if list.len() <= PORTS_WIDTH => list,
            _ => [both.iter().min(), both.iter().max()]
                .map(|port| port.unwrap_or(0).to_string())
                .join("-"),
        };
        match rival.reason {
            Reason::OtherMatch => format!("--port {ports} takes it all"),
            _ => format!("name it with --port, or take it all with --port {ports}"),
        }
    } else {
        format!("--protocol {} takes it instead", rival.protocol)
    };
    format!(
        "took {} for the game, and left out {}: {how}",
        game.server,
        describe(rival)
    )
}

fn describe(left_out: &LeftOut) -> String {
    format!(
        "{} ({} {}, {} packets, {} bytes)",
        left_out.reason,
        left_out.protocol,
        shortened(&left_out.ports.to_string()),
        HumanCount(left_out.packets),
        HumanCount(left_out.bytes)
    )
}

fn shortened(ports: &str) -> String {
    match ports.get(..PORTS_WIDTH).and_then(|it| it.rsplit_once(',')) {
        Some((start, _)) => format!("{start} and more"),
        None => ports.to_owned(),
    }
}
