//! Samples that use a stream of uniform numbers as hmmlearn and NumPy's `RandomState` do, so that
//! a seed gives the same ones. A step draws its state and then its observation.

use libm::lgamma;

/// The most uniform numbers that are asked for at a time.
const MOST_AT_ONCE: usize = 1 << 14;

/// Takes uniform numbers in blocks, but never one that it will not use.
pub struct Stream<'a, E> {
    more: &'a mut dyn FnMut(usize) -> Result<Vec<f64>, E>,
    block: std::vec::IntoIter<f64>,
    /// How many the later steps are sure to use.
    sure: usize,
    /// Normal numbers come in pairs, and this is the second of the last.
    pub spare: Option<f64>,
}

impl<'a, E> Stream<'a, E> {
    /// `more` gives as many uniform numbers as it is asked for.
    pub fn new(more: &'a mut dyn FnMut(usize) -> Result<Vec<f64>, E>, spare: Option<f64>) -> Self {
        Self { more, block: Default::default(), sure: 0, spare }
    }

    #[inline]
    fn uniform(&mut self) -> Result<f64, E> {
        loop {
            if let Some(uniform) = self.block.next() {
                return Ok(uniform);
            }
            self.block = (self.more)((1 + self.sure).min(MOST_AT_ONCE))?.into_iter();
        }
    }

    fn choice(&mut self, bounds: &[f64]) -> Result<usize, E> {
        let uniform = self.uniform()?;
        Ok(match bounds.len() {
            // Counting has no branch to mispredict.
            ..32 => bounds.iter().filter(|&&bound| bound <= uniform).count(),
            _ => bounds.partition_point(|&bound| bound <= uniform),
        })
    }

    /// By Marsaglia's polar method.
    fn normal(&mut self) -> Result<f64, E> {
        if let Some(spare) = self.spare.take() {
            return Ok(spare);
        }
        loop {
            let (x, y) = (2.0 * self.uniform()? - 1.0, 2.0 * self.uniform()? - 1.0);
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                let scale = (-2.0 * square.ln() / square).sqrt();
                self.spare = Some(scale * x);
                return Ok(scale * y);
            }
        }
    }

    /// By a product of uniform numbers, or from a rate of 10 by Hörmann's transformed rejection.
    fn poisson(&mut self, rate: f64) -> Result<f64, E> {
        if rate < 10.0 {
            let (least, mut count) = ((-rate).exp(), 0.0);
            let mut product = if rate > 0.0 { self.uniform()? } else { 0.0 };
            while product > least {
                (product, count) = (product * self.uniform()?, count + 1.0);
            }
            return Ok(count);
        }
        let b = 0.931 + 2.53 * rate.sqrt();
        let (a, squeeze) = (-0.059 + 0.02483 * b, 0.9277 - 3.6224 / (b - 2.0));
        loop {
            let (u, v) = (self.uniform()? - 0.5, self.uniform()?);
            let margin = 0.5 - u.abs();
            let count = ((2.0 * a / margin + b) * u + rate + 0.43).floor();
            let is_under = || {
                let hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
                hat.ln() <= count * rate.ln() - rate - lgamma(count + 1.0)
            };
            let is_possible = count >= 0.0 && (margin >= 0.013 || v <= margin);
            if margin >= 0.07 && v <= squeeze || is_possible && is_under() {
                return Ok(count);
            }
        }
    }

    /// By inversion, from the rarer outcome.
    fn binomial(&mut self, trials: f64, chance: f64) -> Result<f64, E> {
        if chance == 0.0 {
            return Ok(0.0);
        }
        let rarer = chance.min(1.0 - chance).max(0.0);
        let (mut left, mut count) = (self.uniform()?, 0.0);
        let mut mass = (1.0 - rarer).powi(trials as i32);
        while left > mass && count < trials {
            left -= mass;
            count += 1.0;
            mass *= (trials - count + 1.0) * rarer / (count * (1.0 - rarer));
        }
        Ok(if chance <= 0.5 { count } else { trials - count })
    }
}

/// What is drawn in each state.
#[derive(Debug, Clone, Copy)]
pub enum Emitter<'a> {
    /// A symbol, with these probabilities.
    Symbols(&'a [f64]),
    /// Counts, with these rates.
    Counts(&'a [f64]),
    /// The outcomes, with these probabilities, of up to [`Self::MOST_TRIALS`] trials.
    Trials(&'a [f64], u32),
    /// Normal numbers.
    Normals {
        /// A mixture's weights, or else nothing.
        weights: &'a [f64],
        /// The means.
        means: &'a [f64],
        /// The matrices that rows of standard normal numbers are multiplied by.
        factors: &'a [f64],
    },
}

impl Emitter<'_> {
    /// Beyond this, NumPy draws a binomial by another method.
    pub const MOST_TRIALS: u32 = 60;

    /// The fewest uniform numbers that an observation takes, but for a spare normal one.
    fn least(&self, width: usize) -> usize {
        match self {
            Self::Symbols(_) => 1,
            Self::Counts(rates) if !rates.contains(&0.0) => width,
            Self::Counts(_) | Self::Trials(..) => 0,
            Self::Normals { weights, .. } => width + usize::from(!weights.is_empty()),
        }
    }
}

/// The running sums of each row, up to its last possible entry, which takes what rounding leaves.
fn bounds(table: &[f64], rows: usize) -> Vec<Vec<f64>> {
    let of_row = |row: &[f64]| {
        let last = row.iter().rposition(|&p| p > 0.0).unwrap_or(0);
        let running = |total: &mut f64, p: &f64| {
            *total += p;
            Some(*total)
        };
        row[..last].iter().scan(0.0, running).collect()
    };
    table.chunks_exact((table.len() / rows).max(1)).map(of_row).collect()
}

/// The chain to sample from.
#[derive(Debug, Clone, Copy)]
pub struct Chain<'a> {
    /// P(first state).
    pub start: &'a [f64],
    /// The first state, if it is not to be drawn.
    pub first: Option<usize>,
    /// P(next state | state).
    pub transitions: &'a [f64],
}

impl Chain<'_> {
    /// Fills `states`, and `values` with a row for each.
    ///
    /// # Panics
    /// If the shapes do not agree, or there is no step.
    pub fn sample<E>(
        &self,
        emitter: Emitter,
        stream: &mut Stream<E>,
        states: &mut [usize],
        values: &mut [f64],
    ) -> Result<(), E> {
        let (count, steps) = (self.start.len(), states.len());
        let (start, moves) = (bounds(self.start, 1), bounds(self.transitions, count));
        let choices = match emitter {
            Emitter::Symbols(table) | Emitter::Normals { weights: table, .. } => {
                bounds(table, count)
            }
            Emitter::Counts(_) | Emitter::Trials(..) => Vec::new(),
        };
        let width = values.len() / steps;
        let (least, mut state) = (1 + emitter.least(width), 0);
        for (step, (out, row)) in states.iter_mut().zip(values.chunks_exact_mut(width)).enumerate()
        {
            stream.sure = ((steps - 1 - step) * least).saturating_sub(1);
            state = match (step, self.first) {
                (0, Some(first)) => first,
                (0, None) => stream.choice(&start[0])?,
                _ => stream.choice(&moves[state])?,
            };
            *out = state;
            match emitter {
                Emitter::Symbols(_) => row[0] = stream.choice(&choices[state])? as f64,
                Emitter::Counts(rates) => {
                    for (count, &rate) in row.iter_mut().zip(&rates[state * width..]) {
                        *count = stream.poisson(rate)?;
                    }
                }
                Emitter::Trials(probs, trials) => {
                    let (mut trials, mut rest) = (f64::from(trials), 1.0);
                    for (count, p) in row[..width - 1].iter_mut().zip(&probs[state * width..]) {
                        *count =
                            if trials > 0.0 { stream.binomial(trials, p / rest)? } else { 0.0 };
                        (trials, rest) = (trials - *count, rest - p);
                    }
                    row[width - 1] = trials;
                }
                Emitter::Normals { weights, means, factors } => {
                    let at = match choices.get(state) {
                        Some(own) => state * (weights.len() / count) + stream.choice(own)?,
                        None => state,
                    };
                    row.fill(0.0);
                    for factors in factors[at * width * width..].chunks_exact(width).take(width) {
                        let noise = stream.normal()?;
                        row.iter_mut().zip(factors).for_each(|(x, factor)| *x += noise * factor);
                    }
                    row.iter_mut().zip(&means[at * width..]).for_each(|(x, mean)| *x += mean);
                }
            }
        }
        Ok(())
    }
}
