//! What a chart shows, in the units of its data.

use plotters::style::RGBColor;

use super::Axis;

pub type Point = (f64, f64);

pub const INK: RGBColor = RGBColor(0x1c, 0x24, 0x30);
pub const GREY: RGBColor = RGBColor(0x7d, 0x8a, 0x9b);
pub const ACCENT: RGBColor = RGBColor(0xd9, 0x4a, 0x26);
pub const BLUE: RGBColor = RGBColor(0x00, 0x62, 0xa3);
/// After Okabe and Ito, for readers who see colours differently.
pub const PALETTE: [RGBColor; 6] = [
    BLUE,
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    GREY,
];

pub struct Chart {
    /// For its file.
    pub name: &'static str,
    pub title: String,
    /// How to read it. It stands under the chart, on a page only.
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    /// Later ones lie on top.
    pub marks: Vec<Mark>,
    pub legend: Vec<(String, RGBColor)>,
}

pub enum Mark {
    Line(Vec<Point>, RGBColor),
    /// A dashed line across the chart, at this height.
    Level(f64),
    /// Two corners, a colour and an opacity.
    Box([Point; 2], RGBColor, f64),
    /// Its label goes wherever there is room.
    Dot(Point, RGBColor, String),
    /// Text to the right of a point.
    Beside(Point, String),
    /// Text centred over a point.
    Above(Point, String),
}

/// The greatest of some values that are not negative.
pub fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}
