//! A frame with two axes and a legend.

use super::palette::Palette;
use super::svg::{Path, Point, Svg, shortened};

const WIDTH: f64 = 960.0;
const LEFT: f64 = 76.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 30.0;
const BELOW: f64 = 42.0;

pub(super) struct Axis {
    pub title: String,
    pub low: f64,
    pub high: f64,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis with ticks at round numbers, which are whole if `whole` is set.
    pub fn linear(title: &str, low: f64, high: f64, whole: bool) -> Self {
        let least = 1e-12 * low.abs().max(high.abs());
        let (low, high) =
            if high - low > least { (low, high) } else { (low - least - 0.5, high + least + 0.5) };
        let rough = ((high - low) / 7.0).max(if whole { 1.0 } else { f64::MIN_POSITIVE });
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|n| n * power).into_iter().find(|&step| step >= rough);
        let step = step.unwrap_or(10.0 * power);
        let (size, fineness) =
            (low.abs().max(high.abs()).log10().floor(), (step.log10() + 1e-9).floor());
        let label = |value: f64| match size {
            -4.0..9.0 => format!("{value:.*}", (-fineness).max(0.0) as usize),
            _ if value == 0.0 => "0".into(),
            _ => format!("{value:.*e}", (size - fineness).max(0.0) as usize),
        };
        let values = (0..12).map(|n| ((low / step).ceil() + f64::from(n)) * step + 0.0);
        let ticks = values
            .take_while(|&value| value <= high + step * 1e-9)
            .map(|value| (value, label(value)));
        Self { title: title.into(), low, high, ticks: ticks.collect() }
    }

    /// An axis with a place for each of `names`, at 0, 1 and so on.
    pub fn named(title: &str, names: &[String], letters: usize) -> Self {
        let ticks =
            names.iter().enumerate().map(|(at, name)| (at as f64, shortened(name, letters)));
        Self {
            title: title.into(),
            low: -0.5,
            high: names.len() as f64 - 0.5,
            ticks: ticks.collect(),
        }
    }

    fn fraction(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }
}

pub(super) struct Plot {
    pub svg: Svg,
    pub x: Axis,
    pub y: Axis,
    bottom: f64,
}

impl Plot {
    pub fn new(title: &str, height: f64, x: Axis, y: Axis, palette: &Palette) -> Self {
        let mut plot = Self::bare(title, height, x, y);
        plot.legend(palette);
        plot
    }

    /// Without a legend.
    pub fn bare(title: &str, height: f64, x: Axis, y: Axis) -> Self {
        let mut plot = Self { svg: Svg::new(title, WIDTH, height), x, y, bottom: height - BELOW };
        let (mut grid, bottom) = (Path::default(), plot.bottom);
        for (value, label) in &plot.y.ticks {
            let y = plot.at(0.0, *value).1;
            grid.line([(LEFT, y), (RIGHT, y)]);
            plot.svg.text((LEFT - 6.0, y), "end", label, "");
        }
        plot.svg.stroke(&grid, "#e6e6e6", 1.0, "");
        let mut frame = Path::default();
        frame.line([(LEFT, bottom), (RIGHT, bottom)]);
        for (value, label) in &plot.x.ticks {
            let x = plot.at(*value, 0.0).0;
            frame.line([(x, bottom), (x, bottom + 4.0)]);
            let half = 3.5 * label.chars().count() as f64;
            plot.svg.text((x.clamp(half, WIDTH - half), bottom + 13.0), "middle", label, "");
        }
        plot.svg.stroke(&frame, "#555", 1.0, "");
        plot.svg.text(
            ((LEFT + RIGHT) / 2.0, height - 11.0),
            "middle",
            &shortened(&plot.x.title, 80),
            "",
        );
        let (middle, upright) = (-(TOP + bottom) / 2.0, r#"transform="rotate(-90)""#);
        plot.svg.text(
            (middle, 9.0),
            "middle",
            &shortened(&plot.y.title, (height / 8.0) as usize),
            upright,
        );
        plot
    }

    fn legend(&mut self, palette: &Palette) {
        let (mut x, letters) = (LEFT, 105 / palette.groups.len() - 2);
        for (name, colour) in &palette.groups {
            let name = shortened(name, letters);
            self.svg.fill(Path::default().rectangle((x, 7.0), (x + 12.0, 19.0)), colour);
            self.svg.text((x + 17.0, 13.0), "start", &name, "");
            x += 32.0 + 7.0 * name.chars().count() as f64;
        }
    }

    /// Where a pair of values is drawn. What is out of range is drawn at the edge.
    pub fn at(&self, x: f64, y: f64) -> Point {
        (
            LEFT + self.x.fraction(x) * (RIGHT - LEFT),
            self.bottom - self.y.fraction(y) * (self.bottom - TOP),
        )
    }

    /// Draws a line through pairs of values.
    pub fn line(
        &mut self,
        values: impl IntoIterator<Item = Point>,
        colour: &str,
        width: f64,
        more: &str,
    ) {
        let mut path = Path::default();
        path.line(values.into_iter().map(|(x, y)| self.at(x, y)));
        self.svg.stroke(&path, colour, width, more);
    }
}
