//! `pgtp replay --power`.

mod files;
pub mod page;
pub mod text;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use pgtp::measure::power::{self, Comparison, Row, Scheme, Span, Timeline};
use pgtp::measure::replay::{self, Script};
use pgtp::power::{Mode, Radio, Settings};
use serde::Serialize;

use crate::output::{self, Share, note};

#[derive(clap::Args)]
#[command(next_help_heading = "Power")]
pub struct PowerArgs {
    /// Also compare ways to save the radio's energy, which is modelled
    #[arg(long, conflicts_with = "sockets")]
    power: bool,
    /// `dwa-110`, `wifi`, or a TOML file of your own figures [default: dwa-110]
    #[arg(long, value_name = "NAME|FILE", requires = "power")]
    radio: Option<PathBuf>,
    /// `non-critical`, `semi-critical`, `critical`, `mixed` for the seeded player model, or a CSV
    /// file of seconds and states [default: mixed]
    #[arg(long, value_name = "NAME|FILE", requires = "power")]
    state: Option<PathBuf>,
    /// The modes' buffering times [default: from the radio's costs]
    #[arg(long, value_name = "GOOD,NORMAL,SAVING", requires = "power")]
    #[arg(value_delimiter = ',', value_parser = humantime::parse_duration)]
    buffering: Vec<Duration>,
}

/// What the options name.
pub struct Setup {
    radio: String,
    state: String,
    settings: Settings,
    timeline: Timeline,
}

impl PowerArgs {
    /// Reads the files, before any long work.
    pub fn load(&self) -> Result<Option<Setup>> {
        if !self.power {
            return Ok(None);
        }
        let radio = self.radio.clone().unwrap_or("dwa-110".into());
        let state = self.state.clone().unwrap_or("mixed".into());
        let [radio_name, state_name] = [&radio, &state].map(|path| output::plain(path.display()));
        let mut settings = Settings::new(match &*radio_name.to_lowercase() {
            "dwa-110" => Radio::DWA_110,
            "wifi" => Radio::WIFI,
            _ => files::radio(&radio)?,
        });
        match self.buffering[..] {
            [] => {}
            [good, normal, saving] => {
                (settings.good, settings.normal, settings.saving) = (good, normal, saving);
            }
            _ => bail!("--buffering takes three times, such as 20ms,300ms,500ms"),
        }
        settings.check().map_err(|rule| anyhow!(rule))?;
        let timeline = match files::span(&state_name) {
            Some(span) => Timeline::Given(vec![span]),
            None if state_name.eq_ignore_ascii_case("mixed") => Timeline::Player,
            None => Timeline::Given(files::timeline(&state)?),
        };
        Ok(Some(Setup {
            radio: radio_name,
            state: state_name,
            settings,
            timeline,
        }))
    }
}

/// A comparison, and what it assumed.
#[derive(Serialize)]
pub struct Power {
    energy: &'static str,
    pub radio: String,
    pub state: String,
    buffering_ms: [f64; 3],
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Setup {
    pub fn compare(&self, script: &Script, replay: replay::Settings) -> Result<Power> {
        if let Timeline::Given(spans) = &self.timeline
            && let Some(Span { start, .. }) = spans.first().filter(|span| !span.start.is_zero())
        {
            note!("the game counts as critical until the first row, at {start:?}");
        }
        let settings = power::Settings {
            replay,
            power: self.settings.clone(),
            timeline: self.timeline.clone(),
        };
        let bar = Share::default();
        let comparison = power::compare(script, &settings, |done| bar.show("comparing", done))?;
        for Row {
            scheme, corrupt, ..
        } in &comparison.power
        {
            ensure!(
                *corrupt == 0,
                "{scheme}: {corrupt} deliveries were not what was sent"
            );
        }
        let times = [Mode::Good, Mode::Normal, Mode::Saving].map(|it| self.settings.buffering(it));
        Ok(Power {
            energy: "modelled",
            radio: self.radio.clone(),
            state: self.state.clone(),
            buffering_ms: times.map(|time| time.as_nanos() as f64 / 1e6),
            comparison,
        })
    }
}

impl Power {
    pub fn rows(&self) -> &[Row] {
        &self.comparison.power
    }

    fn row(&self, scheme: Scheme) -> &Row {
        let row = self.rows().iter().find(|row| row.scheme == scheme);
        row.expect("a comparison has every scheme")
    }
}
