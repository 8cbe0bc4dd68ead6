//! Writing SVG. The user's text enters only through [`Svg::text`], which escapes it.

use std::fmt::Write;

pub(crate) type Point = (f64, f64);

/// `text` as it may stand in HTML or XML, inside an element or an attribute.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(' '),
            other => escaped.push(other),
        }
    }
    escaped
}

pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// The data of a `path` element.
#[derive(Default)]
pub(crate) struct Path(String);

impl Path {
    /// Adds a line through `points`.
    pub fn line(&mut self, points: impl IntoIterator<Item = Point>) -> &mut Self {
        points.into_iter().enumerate().fold(self, |path, (index, point)| {
            path.command(if index == 0 { 'M' } else { ' ' }, point)
        })
    }

    /// Adds a curve that is drawn towards `control`.
    pub fn curve(&mut self, from: Point, control: Point, to: Point) -> &mut Self {
        self.command('M', from).command('Q', control).command(' ', to)
    }

    pub fn rectangle(&mut self, (left, top): Point, (right, bottom): Point) -> &mut Self {
        self.line([(left, top), (right, top), (right, bottom), (left, bottom)]).0.push('z');
        self
    }

    fn command(&mut self, letter: char, (x, y): Point) -> &mut Self {
        let tenths = |value: f64| (value * 10.0).round() / 10.0;
        write!(self.0, "{letter}{} {}", tenths(x), tenths(y)).ok();
        self
    }
}

pub(crate) struct Svg(String);

impl Svg {
    pub fn new(title: &str, width: f64, height: f64) -> Self {
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" role=\"img\" font-family=\"system-ui,sans-serif\" \
             font-size=\"12\" stroke-linejoin=\"round\"><title>{}</title>\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
            escape(title),
        ))
    }

    /// `more` holds further attributes, as it does below.
    pub fn stroke(&mut self, path: &Path, colour: &str, width: f64, more: &str) {
        let data = &path.0;
        writeln!(
            self.0,
            r#"<path d="{data}" fill="none" stroke="{colour}" stroke-width="{width:.1}" {more}/>"#
        )
        .ok();
    }

    pub fn fill(&mut self, path: &Path, colour: &str) {
        writeln!(self.0, r#"<path d="{}" fill="{colour}"/>"#, path.0).ok();
    }

    pub fn ring(&mut self, (x, y): Point, radius: f64, colour: &str) {
        writeln!(self.0, r##"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="#fff" stroke="{colour}" stroke-width="5"/>"##).ok();
    }

    /// `anchor` is `start`, `middle` or `end`; the text is centred on the point's height.
    pub fn text(&mut self, (x, y): Point, anchor: &str, text: &str, more: &str) {
        let text = escape(text);
        writeln!(self.0, r##"<text x="{x:.1}" y="{:.1}" text-anchor="{anchor}" fill="#333" {more}>{text}</text>"##, y + 4.0).ok();
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>"
    }
}
