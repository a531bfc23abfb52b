//! One type for every kind of axis, so that one routine draws all charts.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

#[derive(Clone)]
pub struct Axis {
    pub title: String,
    range: Range<f64>,
    scale: Scale,
}

#[derive(Clone, PartialEq)]
enum Scale {
    Linear,
    Percent,
    Log,
    Names(Vec<String>),
}

impl Axis {
    pub fn linear(title: impl Into<String>, range: Range<f64>) -> Self {
        let end = match range.end > range.start {
            true => range.end,
            false => 2.0 * range.start + 1.0,
        };
        Self {
            title: title.into(),
            range: range.start..end,
            scale: Scale::Linear,
        }
    }

    /// From 0 up to a share, shown in percent.
    pub fn percent(title: &str, most: f64) -> Self {
        Self {
            scale: Scale::Percent,
            ..Self::linear(title, 0.0..most)
        }
    }

    /// The range must be above 0.
    pub fn log(title: &str, range: Range<f64>) -> Self {
        Self {
            scale: Scale::Log,
            ..Self::linear(title, range)
        }
    }

    /// The names stand at 0, 1, 2 and so on.
    pub fn names(title: &str, names: Vec<String>) -> Self {
        let range = -0.5..names.len() as f64 - 0.5;
        Self {
            scale: Scale::Names(names),
            ..Self::linear(title, range)
        }
    }

    pub fn is_named(&self) -> bool {
        matches!(self.scale, Scale::Names(_))
    }

    /// The pixels of its longest label.
    pub(super) fn label_width(&self) -> i32 {
        let labels = self.ticks().into_iter().map(|tick| self.format_ext(&tick));
        labels
            .map(|label| super::draw::width(&label))
            .max()
            .unwrap_or(0)
    }

    fn ticks(&self) -> Vec<f64> {
        match &self.scale {
            Scale::Names(names) => (0..names.len()).map(|index| index as f64).collect(),
            Scale::Log => {
                let is_wide = self.range.end > 300.0 * self.range.start;
                let steps = if is_wide {
                    &[1.0][..]
                } else {
                    &[1.0, 2.0, 5.0]
                };
                let all =
                    (-6..12).flat_map(|power| steps.iter().map(move |s| s * 10f64.powi(power)));
                all.filter(|tick| (self.range.start..=self.range.end).contains(tick))
                    .collect()
            }
            _ => RangedCoordf64::from(self.range.clone()).key_points(8),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    /// What lies outside is drawn at the edge.
    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        let Range { start, end } = self.range;
        let [start, end, value] =
            [start, end, value.clamp(start, end)].map(|value| match self.scale {
                Scale::Log => value.ln(),
                _ => value,
            });
        RangedCoordf64::from(start..end).map(&value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            Vec::new()
        } else {
            self.ticks()
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &value: &f64) -> String {
        // Rounding hides what floating point adds to a tick, and adding 0 the sign of -0.
        let short = |value: f64| (value * 1e6).round() / 1e6 + 0.0;
        match &self.scale {
            Scale::Names(names) => names.get(value as usize).cloned().unwrap_or_default(),
            Scale::Percent => format!("{}%", short(100.0 * value)),
            _ if value >= 1e6 => format!("{}M", short(value / 1e6)),
            _ if value >= 1e3 && self.range.end >= 1e4 => format!("{}k", short(value / 1e3)),
            _ => short(value).to_string(),
        }
    }
}
