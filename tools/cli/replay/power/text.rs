//! The table of schemes, and the lines around it.

use pgtp::measure::power::{Row, Scheme};
use pgtp::power::GameState;

use super::Power;
use crate::output::{Table, percent};

pub fn render(power: &Power) -> String {
    let [intro, notes] = [intro(power), notes(power)].map(|lines| lines.join("\n"));
    format!("{intro}\n\n{}\n\n{notes}", table(power))
}

pub fn intro(power: &Power) -> Vec<String> {
    let [good, normal, saving] = power.buffering_ms;
    vec![
        format!(
            "Modelled energy of the radio {}; game state: {}",
            power.radio, power.state
        ),
        format!("Buffering: Good {good} ms, Normal {normal} ms, Saving {saving} ms"),
    ]
}

pub fn table(power: &Power) -> Table {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    let cells = |row: &Row| {
        let mut cells = vec![
            row.scheme.to_string(),
            percent(row.saved),
            percent(row.lost),
        ];
        let means = GameState::ALL.map(|state| row.state(state).map(|state| state.mean_ms));
        let mean = (!row.states.is_empty()).then_some(row.mean_latency_ms);
        let means = [mean].into_iter().chain(means);
        cells.extend(means.map(|mean| or_dash(mean.map(|ms| format!("{ms:.1}")))));
        let datagrams = (row.scheme != Scheme::Oracle).then(|| row.datagrams.to_string());
        cells.push(or_dash(datagrams));
        cells
    };
    let header = "scheme|saved|lost|mean ms|non-critical|semi-critical|critical|datagrams";
    Table::new(header, 1, power.rows().iter().map(cells))
}

pub fn notes(power: &Power) -> Vec<String> {
    let [pgtp, oracle] = [Scheme::Pgtp, Scheme::Oracle].map(|scheme| power.row(scheme));
    // Without a sleep the oracle saves only the traffic, for which it does not pay. Messages that
    // expire add no latency, and the oracle lets none do so.
    let is_comparable = oracle.sleeps > 0 && pgtp.lost < oracle.lost + 0.01;
    let share = is_comparable.then(|| {
        let share = pgtp.saved / oracle.saved;
        format!("pgtp saves {share:.3} of what the oracle does at the same latency.")
    });
    let critical = pgtp.state(GameState::Critical).map(|state| {
        let ms = state.max_up_ms;
        format!("The client's slowest critical message took {ms:.1} ms, path included.")
    });
    let accuracy = power.comparison.prediction;
    let prediction = (accuracy.seconds > 0).then(|| {
        format!(
            "On modelled inputs pgtp, which repeats the last second, predicts {} rightly; the paper's predictor {}; the commoner answer {}.",
            percent(accuracy.predictor),
            percent(accuracy.linear),
            percent(accuracy.commoner),
        )
    });
    [share, critical, prediction]
        .into_iter()
        .flatten()
        .collect()
}
