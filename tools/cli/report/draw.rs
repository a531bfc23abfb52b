//! Draws a chart as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::Ranged;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::Axis;
use super::chart::{Chart, GREY, INK, Mark, Point};

/// Small, so that the text is still legible on a phone. The browser scales it up.
const WIDTH: i32 = 500;
const HEIGHT: i32 = 330;
const MARGIN: i32 = 14;
const FONT: &str = "Helvetica, Arial, sans-serif";
const FONT_SIZE: f64 = 12.5;
const LINE_HEIGHT: i32 = 17;
const DOT_RADIUS: i32 = 4;
const GRID: RGBColor = RGBColor(0xe9, 0xec, 0xf0);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Pixel = (i32, i32);

pub(super) fn svg(chart: &Chart) -> Result<String> {
    let named_rows = i32::from(chart.y.is_named()) * chart.y.range().end.ceil() as i32;
    let height = HEIGHT.max(90 + named_rows * LINE_HEIGHT);
    let mut svg = String::new();
    let backend = SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32));
    draw(chart, &backend.into_drawing_area())?;
    Ok(svg)
}

fn draw(chart: &Chart, canvas: &Canvas<'_>) -> Result<()> {
    canvas.fill(&WHITE)?;
    let bold = font(14.5).style(FontStyle::Bold).color(&INK);
    canvas.draw_text(&chart.title, &bold, (MARGIN, MARGIN))?;
    let top = legend(chart, canvas)?;
    let title_room = |axis: &Axis| i32::from(!axis.title.is_empty()) * (LINE_HEIGHT + 2);
    let overhangs = chart.marks.iter().any(|it| matches!(it, Mark::Beside(..)));
    let mut plot = ChartBuilder::on(canvas)
        .margin(MARGIN - 4)
        .margin_top(top)
        .margin_right(if overhangs { 48 } else { 18 })
        .x_label_area_size(22 + title_room(&chart.x))
        .y_label_area_size(12 + chart.y.label_width() + title_room(&chart.y))
        .build_cartesian_2d(chart.x.clone(), chart.y.clone())?;
    let mut mesh = plot.configure_mesh();
    if chart.x.is_named() {
        mesh.disable_x_mesh();
    }
    if chart.y.is_named() {
        mesh.disable_y_mesh();
    }
    mesh.bold_line_style(GRID)
        .axis_style(GREY)
        .set_all_tick_mark_size(3)
        .label_style(font(FONT_SIZE).color(&INK))
        .x_desc(&chart.x.title)
        .y_desc(&chart.y.title)
        .draw()?;
    for mark in &chart.marks {
        draw_mark(mark, &mut plot, canvas)?;
    }
    label_dots(chart, &plot, canvas)?;
    Ok(canvas.present()?)
}

/// Returns the height that the title and the legend take.
fn legend(chart: &Chart, canvas: &Canvas<'_>) -> Result<i32> {
    let (mut x, mut y) = (WIDTH, MARGIN + 12);
    for (name, colour) in &chart.legend {
        let room = 26 + width(name);
        if x + room > WIDTH {
            (x, y) = (MARGIN, y + LINE_HEIGHT);
        }
        let swatch = [(x, y - 5), (x + 10, y + 5)];
        canvas.draw(&Rectangle::new(swatch, colour.filled()))?;
        canvas.draw_text(name, &text(HPos::Left, VPos::Center), (x + 14, y))?;
        x += room;
    }
    Ok(y + LINE_HEIGHT + 2)
}

fn draw_mark(mark: &Mark, plot: &mut Plot<'_, '_>, canvas: &Canvas<'_>) -> Result<()> {
    let near = |point: &Point, (right, down): Pixel| {
        let (x, y) = plot.backend_coord(point);
        (x + right, y + down)
    };
    let area = plot.plotting_area();
    match mark {
        Mark::Line(points, colour) => {
            area.draw(&PathElement::new(&points[..], colour.stroke_width(2)))?;
        }
        Mark::Level(y) => {
            let Range { start, end } = plot.x_range();
            let ends = [(start, *y), (end, *y)];
            plot.draw_series(DashedLineSeries::new(ends, 5, 4, INK.into()))?;
        }
        Mark::Box(corners, colour, opacity) => {
            area.draw(&Rectangle::new(*corners, colour.mix(*opacity).filled()))?;
        }
        Mark::Dot(point, colour, _) => {
            area.draw(&Circle::new(*point, DOT_RADIUS, colour.filled()))?;
        }
        Mark::Beside(point, words) => {
            canvas.draw_text(words, &text(HPos::Left, VPos::Center), near(point, (5, 0)))?;
        }
        Mark::Above(point, words) => {
            let small = font(10.0)
                .color(&INK)
                .pos(Pos::new(HPos::Center, VPos::Bottom));
            canvas.draw_text(words, &small, near(point, (0, 0)))?;
        }
    }
    Ok(())
}

/// Puts each label at the nearest place that covers no dot, line or earlier label.
fn label_dots(chart: &Chart, plot: &Plot<'_, '_>, canvas: &Canvas<'_>) -> Result<()> {
    let dots = chart.marks.iter().filter_map(|mark| match mark {
        Mark::Dot(point, _, label) => Some((plot.backend_coord(point), label)),
        _ => None,
    });
    let around = |(x, y): Pixel| [x, y].map(|at| at - DOT_RADIUS..at + DOT_RADIUS);
    let mut taken: Vec<_> = dots.clone().map(|(dot, _)| around(dot)).collect();
    for mark in &chart.marks {
        if let Mark::Line(points, _) = mark {
            taken.extend(points.iter().map(|point| around(plot.backend_coord(point))));
        }
    }
    let (across, down) = plot.plotting_area().get_pixel_range();
    for ((x, y), label) in dots {
        let length = width(label);
        let shifts = [0, -7, 7, -14, 14, -21, 21, -28, 28, -42, 42];
        let places = shifts.into_iter().flat_map(|shift| {
            let rows = y + shift - 7..y + shift + 7;
            [x + 7, x - 7 - length].map(|left| [left..left + length, rows.clone()])
        });
        let clashes = |place: &[Range<i32>; 2]| {
            let meet = |(a, b): (&Range<i32>, &Range<i32>)| a.start < b.end && b.start < a.end;
            let is_outside = place[0].start < across.start || place[0].end > WIDTH;
            let covered = taken
                .iter()
                .filter(|other| place.iter().zip(*other).all(meet));
            (is_outside || place[1].end > down.end, covered.count())
        };
        let place = places.min_by_key(clashes).expect("there are places");
        let middle = place[1].start + 7;
        let (side, edge) = match place[0].start > x {
            true => (HPos::Left, place[0].start),
            false => (HPos::Right, place[0].end),
        };
        if middle.abs_diff(y) > 7 {
            canvas.draw(&PathElement::new([(x, y), (edge, middle)], GREY))?;
        }
        canvas.draw_text(label, &text(side, VPos::Center), (edge, middle))?;
        taken.push(place);
    }
    Ok(())
}

/// plotters divides a font's size by 1.24.
fn font(pixels: f64) -> FontDesc<'static> {
    (FONT, pixels * 1.24).into_font()
}

fn text(across: HPos, down: VPos) -> TextStyle<'static> {
    font(FONT_SIZE).color(&INK).pos(Pos::new(across, down))
}

/// An estimate, since the reader's browser picks the font. It errs on the wide side.
pub(super) fn width(text: &str) -> i32 {
    let ems = text.chars().map(|character| match character {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | ' ' | '.' | ',' | ':' | '(' | ')' | '-' => 0.36,
        'm' | 'w' | '%' | '@' | 'M' | 'W' => 0.95,
        'A'..='Z' => 0.75,
        _ if character.is_ascii() => 0.6,
        _ => 1.0,
    });
    (ems.sum::<f64>() * FONT_SIZE) as i32 + 3
}
