//! Which emission family suits some data.

/// The values of a column that are kept to see how they scatter, and those of all columns.
const HEAD_VALUES: (usize, usize) = (100_000, 1 << 22);

/// The name of the family that suits these rows of numbers, and a clause that says why.
pub fn suggest_family(values: &[f64], width: usize) -> (&'static str, &'static str) {
    let mut choice = Choice::new(&vec![true; width]);
    choice.add(values);
    suggest(&choice.numbers)
}

/// What the rows so far say of the families that would suit their columns.
#[derive(Debug, Clone)]
pub(crate) struct Choice {
    /// Whether each column holds numbers.
    numeric: Vec<bool>,
    /// One for each that does.
    numbers: Vec<Evidence>,
}

#[derive(Debug, Clone, Default)]
struct Evidence {
    has_reals: bool,
    /// How often each number up to 12 occurs, and then any other.
    tally: [usize; 14],
    head: Vec<f64>,
}

impl Choice {
    pub fn new(numeric: &[bool]) -> Self {
        let numbers = numeric.iter().filter(|&&own| own).map(|_| Evidence::default()).collect();
        Self { numeric: numeric.into(), numbers }
    }

    /// The places of the columns that hold numbers.
    pub fn places(&self) -> Vec<usize> {
        (0..self.numeric.len()).filter(|&at| self.numeric[at]).collect()
    }

    /// Takes more rows of those columns.
    pub fn add(&mut self, rows: &[f64]) {
        let width = self.numbers.len().max(1);
        let most = HEAD_VALUES.0.min(HEAD_VALUES.1 / width);
        // A few rows at a time, which stay in the cache from column to column.
        for rows in rows.chunks(256 * width) {
            if self.is_final() {
                return;
            }
            for (column, own) in self.numbers.iter_mut().enumerate() {
                for &value in rows[column..].iter().step_by(width).filter(|value| !value.is_nan()) {
                    own.has_reals |= value < 0.0 || value != (value as u64) as f64;
                    own.tally[(value as usize).min(13)] += 1;
                    if own.head.len() <= most {
                        own.head.push(value);
                    }
                }
            }
        }
    }

    fn is_joint(&self) -> bool {
        self.numbers.len() == self.numeric.len()
    }

    /// Whether more rows could change nothing.
    pub fn is_final(&self) -> bool {
        let mut reals = self.numbers.iter().map(|own| own.has_reals);
        if self.is_joint() { reals.any(|has| has) } else { reals.all(|has| has) }
    }

    /// The families, as `--emission` would name them, and a clause that says why.
    pub fn verdict(&self) -> (String, &'static str) {
        if self.is_joint() {
            let (name, why) = suggest(&self.numbers);
            return (name.into(), why);
        }
        let mut numbers = self.numbers.chunks(1);
        let each = |&numeric: &bool| {
            numeric.then(|| numbers.next()).flatten().map_or("categorical", |own| suggest(own).0)
        };
        let why =
            if self.numeric.len() == 1 { "the values are symbols" } else { "some hold symbols" };
        (self.numeric.iter().map(each).collect::<Vec<_>>().join(","), why)
    }
}

fn suggest(columns: &[Evidence]) -> (&'static str, &'static str) {
    match columns {
        _ if columns.iter().any(|own| own.has_reals) => {
            ("gaussian", "the values are not all counts")
        }
        [only] if are_codes(&only.tally) => ("categorical", "a few small numbers recur like codes"),
        _ if columns.iter().all(|own| scatter_like_counts(&own.head)) => {
            ("poisson", "the values are counts")
        }
        _ => ("gaussian", "the values are whole, but do not scatter as counts do"),
    }
}

/// Whether whole numbers name outcomes, as on a die: counts would thin out towards their largest.
fn are_codes(tally: &[usize; 14]) -> bool {
    let total: usize = tally.iter().sum();
    let Some(largest @ ..=12) = tally.iter().rposition(|&count| count > 0) else { return false };
    let enough = if tally[0] == 0 { 5 } else { 20 };
    largest <= 1 || tally[largest] >= enough && 20 * tally[largest] >= total
}

/// For two Poisson counts of one rate, (a - b)² / (a + b) is about chi-squared with one degree of
/// freedom. Neighbours are mostly in one state, and quartiles disregard those that are not.
fn scatter_like_counts(column: &[f64]) -> bool {
    const QUARTILES: [f64; 2] = [0.1015, 1.323];
    const LATITUDE: f64 = 6.0;
    let pairs = column.array_windows();
    let large = pairs.clone().filter(|[a, b]| a + b >= 10.0);
    let mut ratios: Vec<_> = large.map(|[a, b]| (a - b).powi(2) / (a + b)).collect();
    if 2 * ratios.len() <= pairs.count() {
        return true;
    }
    ratios.sort_unstable_by(f64::total_cmp);
    let quartile = |which: usize| ratios[ratios.len() * which / 4];
    quartile(1) < QUARTILES[0] * LATITUDE && quartile(3) > QUARTILES[1] / LATITUDE
}
