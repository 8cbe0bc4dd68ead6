//! Drawing from a table of weights.

use rand::Rng;

use crate::sample::Generator;

/// The most counts that are tabulated.
const MOST_COUNTS: usize = 1 << 18;

/// A discrete distribution, ready to draw from.
pub(crate) struct Discrete {
    cumulative: Vec<f64>,
    /// For each of some equal parts of the total, its first entry. It may be empty.
    guide: Vec<u32>,
}

impl Discrete {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Self {
        let running = |total: &mut f64, weight| {
            *total += weight;
            Some(*total)
        };
        Self { cumulative: weights.into_iter().scan(0.0, running).collect(), guide: Vec::new() }
    }

    /// That of the counts from 0, if so many `draws` repay a table of all that are not negligible.
    pub fn of_counts(log_mass: impl Fn(f64) -> f64, draws: usize) -> Option<Self> {
        let (mut masses, mut total) = (Vec::new(), 0.0);
        for count in 0..MOST_COUNTS.min(draws / 4) {
            let mass = log_mass(count as f64).exp();
            if total > 1.0 - 1e-9 && mass < 1e-20 {
                return Some(Self::new(masses).for_draws(draws));
            }
            masses.push(mass);
            total += mass;
        }
        None
    }

    /// Makes each draw quicker, if there will be enough of them. It changes none.
    pub fn for_draws(mut self, draws: usize) -> Self {
        let parts = (4 * self.cumulative.len()).max(128).next_power_of_two();
        if draws >= parts {
            let (total, mut first) = (self.total(), 0);
            let find = |part: usize| {
                let least = part as f64 / parts as f64 * total;
                first +=
                    self.cumulative[first..].iter().take_while(|&&bound| bound <= least).count();
                first as u32
            };
            self.guide = (0..parts).map(find).collect();
        }
        self
    }

    #[inline]
    pub fn total(&self) -> f64 {
        self.cumulative.last().copied().unwrap_or(0.0)
    }

    #[inline]
    pub fn draw(&self, generator: &mut Generator) -> usize {
        let share: f64 = generator.random();
        // The point is below the total, so an entry of weight zero is never the answer.
        let point = share * self.total();
        let Some(&first) =
            self.guide.get((share * f64::from(self.guide.len() as u32)) as u32 as usize)
        else {
            return self.cumulative.partition_point(|&bound| bound <= point);
        };
        first as usize
            + self.cumulative[first as usize..].iter().take_while(|&&bound| bound <= point).count()
    }
}
