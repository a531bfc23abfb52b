//! What `bench` and `explain` measure, and on what path.

use std::time::Duration;

use anyhow::Result;
use pgtp::codec::{Direction, Mode};
use pgtp::measure::{Settings, Workload};
use pgtp::traffic::Capture;

use crate::input::{Input, Source, blame};
use crate::output::warning;
use crate::values::{self, ServerArgs};

#[derive(clap::Args)]
pub struct CodingArgs {
    #[command(flatten)]
    pub server: ServerArgs,

    /// `down` is server to client
    #[arg(long, default_value = "down", value_parser = values::one_of(Direction::ALL))]
    pub direction: Direction,

    /// What a codec may draw on [default: stream for TCP, acked for UDP]
    ///
    /// In a `stream` every packet arrives, in order, and the codec draws on all earlier ones. A
    /// `datagram` is coded alone. In `acked` packets may be lost, and the codec draws on those that
    /// were acknowledged.
    ///
    /// With `acked`, a recording's reliable ordered channels are coded as streams, and `bench` also
    /// runs every codec as `datagram`, or only so if it has no `acked`.
    #[arg(long, value_parser = values::one_of(Mode::ALL))]
    mode: Option<Mode>,

    /// The time until a packet's ack comes back
    ///
    /// An ack reaches the encoder this long after its packet's recorded time. If the capture's
    /// clock steps back by over a second, time counts on from there.
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = humantime::parse_duration)]
    rtt: Duration,
}

impl CodingArgs {
    /// Opens the captures, and loads up to `limit` bytes of them.
    pub fn load(
        &self,
        sources: &[Source],
        limit: u64,
    ) -> Result<(Vec<Capture<Input>>, Workload, Settings)> {
        let captures = sources.iter().map(|it| it.open(self.server.filter()));
        let mut captures = captures.collect::<Result<Vec<_>>>()?;
        let workload = Workload::load(&mut captures, self.direction, limit);
        let workload = workload.map_err(|error| blame(error, sources, sources))?;
        let mut settings = Settings::new(self.mode.unwrap_or(workload.natural_mode()));
        settings.rtt = self.rtt;
        if settings.mode == Mode::Acked && !workload.has_times() && !self.rtt.is_zero() {
            warning!("no time passes in the capture, so no ack arrives; try --rtt 0ms");
        }
        Ok((captures, workload, settings))
    }
}
