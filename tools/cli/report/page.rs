//! A page with no scripts and no links. maud escapes all text in it, and plotters that in figures.

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Chart;
use super::draw;
use super::heat::HeatMap;
use crate::output::{self, Table};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub struct Page {
    pub command: &'static str,
    pub title: String,
    /// Whether the traffic is generated.
    pub generated: bool,
    pub sections: Vec<Section>,
}

/// Its parts show in this order. Any may be empty.
#[derive(Default)]
pub struct Section {
    pub heading: String,
    pub intro: Vec<String>,
    pub cautions: Vec<String>,
    /// Each a figure, and what it is.
    pub highlights: Vec<(String, String)>,
    pub charts: Vec<Chart>,
    pub table: Option<Table>,
    pub heat_maps: Vec<HeatMap>,
    pub advice: Vec<String>,
    pub notes: Vec<String>,
    /// Sets its charts' files apart from other sections'.
    pub file_prefix: String,
}

impl Page {
    /// A page whose sections are headed with the names of their captures.
    pub fn of_captures(command: &'static str, generated: bool, mut sections: Vec<Section>) -> Self {
        for (index, section) in sections.iter_mut().enumerate() {
            section.heading = output::plain(&section.heading);
            if section.file_prefix.is_empty() {
                section.file_prefix = match index {
                    0 => format!("{command}-"),
                    _ => format!("{command}-{}-", index + 1),
                };
            }
        }
        let names: Vec<_> = sections.iter().map(|section| &*section.heading).collect();
        let title = names.join(" and ");
        if let [only] = &mut sections[..] {
            only.heading.clear();
        }
        Self {
            command,
            title,
            generated,
            sections,
        }
    }

    pub(super) fn html(&self) -> Result<String> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { "pgtp " (self.command) ": " (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        p { "pgtp " (self.command) }
                        h1 { (self.title) }
                    }
                    main { @for section in &self.sections { (section.markup()?) } }
                    footer { "Written by pgtp " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        };
        Ok(page.into_string())
    }
}

impl Section {
    pub fn highlight(&mut self, figure: String, meaning: impl Into<String>) {
        self.highlights.push((figure, meaning.into()));
    }

    fn markup(&self) -> Result<Markup> {
        Ok(html! {
            section {
                @if !self.heading.is_empty() { h2 { (self.heading) } }
                @for line in &self.intro { p { (line) } }
                @for line in &self.cautions { p.caution { (line) } }
                @if !self.highlights.is_empty() {
                    ul.highlights {
                        @for (value, meaning) in &self.highlights { li { b { (value) } (meaning) } }
                    }
                }
                @if !self.charts.is_empty() {
                    .charts {
                        @for chart in &self.charts {
                            figure {
                                div role="img" aria-label=(chart.title) {
                                    (PreEscaped(draw::svg(chart)?))
                                }
                                figcaption { (chart.caption) }
                            }
                        }
                    }
                }
                @if let Some(table) = &self.table { (markup(table)) }
                @for map in &self.heat_maps { (map.markup()) }
                @for line in &self.advice { p.advice { (line) } }
                @for line in &self.notes { p { (line) } }
            }
        })
    }
}

fn markup(table: &Table) -> Markup {
    let is_text = |column: usize| column < table.text_columns;
    html! {
        .scroll tabindex="0" {
            table {
                thead { tr {
                    @for (column, name) in table.header.iter().enumerate() {
                        th.text[is_text(column)] { (name) }
                    }
                } }
                tbody {
                    @for row in table.rows.iter().filter(|row| row.len() > 1) { tr {
                        @for column in 0..table.header.len() {
                            td.text[is_text(column)] { (row.get(column).map_or("", String::as_str)) }
                        }
                    } }
                }
            }
        }
    }
}
