//! Starting values from a guess at each step's state.

use std::sync::OnceLock;

use super::excerpt::Excerpt;
use super::points::Points;
use crate::fit::step::normalise;
use crate::fit::{Frozen, Parts, Priors, Rules, weighted_sums};
use crate::sample::Generator;
use crate::{Emission, Gaussian, Hmm, Result, Transitions};

pub(crate) const START_VIEWS: usize = 14;
const MOST_PASSES: u32 = 5;

/// A way of looking at the observations, in which some kind of state stands out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct View {
    /// Each step is summed with its neighbours, in a window of 3 to this power.
    pub passes: u32,
    pub aspect: Aspect,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Aspect {
    /// The observations themselves.
    Level,
    /// The sizes of their deviations.
    Spread,
    /// What comes before and after them.
    Context,
    /// How near they are to an outlying one. Only a split looks at this.
    Tail,
}

pub(crate) struct Guesser<'a> {
    excerpt: &'a Excerpt,
    /// One state that describes all of the excerpt.
    pub pooled: Emission,
    pub points: Points,
    viewed: [[OnceLock<Points>; 2]; MOST_PASSES as usize + 1],
}

impl<'a> Guesser<'a> {
    /// `blank` is any one state of the family that allows all of the data.
    pub fn new(excerpt: &'a Excerpt, blank: Emission, rules: &Rules) -> Result<Self> {
        let points = blank.family().points(&excerpt.values);
        let mut guesser = Self { excerpt, pooled: blank, points, viewed: Default::default() };
        guesser.pooled = guesser.emission(1, rules, |_, weights| weights[0] = 1.0)?;
        Ok(guesser)
    }

    /// The view for the `index`th start. The first few differ most.
    pub fn start_view(&self, index: usize) -> View {
        use Aspect::{Context, Level, Spread};
        let views: [_; START_VIEWS] = if self.pooled.family().is_nominal() {
            [
                (Level, 2),
                (Context, 1),
                (Context, 0),
                (Context, 0),
                (Context, 1),
                (Level, 2),
                (Context, 2),
                (Level, 1),
                (Level, 4),
                (Context, 0),
                (Context, 0),
                (Level, 3),
                (Level, 5),
                (Context, 1),
            ]
        } else {
            [
                (Level, 0),
                (Level, 1),
                (Level, 2),
                (Level, 0),
                (Spread, 2),
                (Level, 1),
                (Level, 1),
                (Level, 0),
                (Level, 3),
                (Level, 2),
                (Level, 0),
                (Level, 1),
                (Level, 1),
                (Spread, 1),
            ]
        };
        self.usable(views[index % views.len()])
    }

    /// The view for the `attempt`th split of a state that stays with probability `stay`.
    pub fn split_view(&self, attempt: usize, stay: f64) -> View {
        use Aspect::{Context, Level, Spread, Tail};
        let passes = (-(1.0 - stay).max(1e-9).log(3.0) + 0.3) as u32;
        let views = match (self.pooled.family().is_nominal(), passes) {
            (true, 0) => [(Context, 0), (Context, 0), (Level, 1), (Tail, 0)],
            (true, _) => [(Level, passes), (Context, 0), (Level, 1), (Tail, 1)],
            (false, _) => {
                [(Level, passes.min(1)), (Tail, passes.min(1)), (Spread, passes), (Context, 0)]
            }
        };
        self.usable(views[attempt % views.len()])
    }

    fn usable(&self, (aspect, passes): (Aspect, u32)) -> View {
        // A window as long as a sequence is no use, and none should be a good part of the data.
        let longest = self.excerpt.lengths.iter().copied().max().unwrap_or(1);
        let most = longest.min(self.excerpt.rows() / 48).max(3).ilog(3).min(MOST_PASSES);
        let pointless = aspect == Aspect::Spread && !self.pooled.family().has_own_spread();
        View { passes: passes.min(most), aspect: if pointless { Aspect::Level } else { aspect } }
    }

    /// Each step's cluster in `view`.
    pub fn labels(
        &self,
        clusters: usize,
        view: View,
        rules: &Rules,
        generator: &mut Generator,
    ) -> Vec<usize> {
        let other = usize::from(view.aspect != Aspect::Level);
        let points = self.viewed[view.passes as usize][other].get_or_init(|| {
            let points = match view.aspect {
                Aspect::Level | Aspect::Tail => self.points.clone(),
                Aspect::Spread => self.points.clone().magnitudes(),
                Aspect::Context => self.points.by_neighbours(&self.excerpt.values),
            };
            points.smoothed(view.passes)
        });
        points.cluster(clusters, rules.engine.level, generator)
    }

    /// Each sequence in equal parts, as suits a chain that runs from left to right.
    pub fn labels_by_time(&self, states: usize) -> Vec<usize> {
        let parts = |&length: &usize| (0..length).map(move |step| step * states / length);
        self.excerpt.lengths.iter().flat_map(parts).collect()
    }

    /// Renumbers clusters by how early in their sequences their steps come.
    pub fn order_by_time(&self, labels: &mut [usize], states: usize) {
        let mut times = vec![(0.0, 1e-9); states];
        for (&label, part) in labels.iter().zip(self.labels_by_time(1024)) {
            times[label] = (times[label].0 + part as f64, times[label].1 + 1.0);
        }
        let time = |state: usize| (times[state].0 / times[state].1, state);
        let earlier = |state| (0..states).filter(|&other| time(other) < time(state)).count();
        let ranks: Vec<_> = (0..states).map(earlier).collect();
        labels.iter_mut().for_each(|label| *label = ranks[*label]);
    }

    /// The model that `labels` suggest, with nothing ruled out.
    pub fn model(&self, labels: &[usize], states: usize, rules: &Rules) -> Result<Hmm> {
        // Every state gets a little of every step: a symbol that a cluster lacks would take EM
        // long to bring back, and an empty cluster needs parameters too.
        let doubt =
            if self.pooled.family().is_nominal() { 0.15 } else { 0.1 / self.excerpt.rows() as f64 };
        let emission = self.emission(states, rules, |row, weights| {
            weights.fill(doubt / states as f64);
            weights[labels[row]] += 1.0 - doubt;
        })?;
        let mut moves = vec![
            (0.05 * self.excerpt.rows() as f64).max(1.0) / (states * states) as f64;
            states * states
        ];
        labels.windows(2).for_each(|pair| moves[pair[0] * states + pair[1]] += 1.0);
        with_even_start(moves, emission)
    }

    /// The likeliest emissions if `weigh(row, weights)` wrote the posteriors of each row.
    pub fn emission(
        &self,
        states: usize,
        rules: &Rules,
        weigh: impl Fn(usize, &mut [f64]),
    ) -> Result<Emission> {
        self.refitted(&self.pooled.family().blend(&vec![vec![(0, 1.0)]; states])?, rules, weigh)
    }

    /// The same by one step from `template`, which matters to a family with no closed form.
    pub fn refitted(
        &self,
        template: &Emission,
        rules: &Rules,
        weigh: impl Fn(usize, &mut [f64]),
    ) -> Result<Emission> {
        let (sums, visits) =
            weighted_sums(template, &self.excerpt.values, rules.engine.level, weigh);
        let rules = Rules { frozen: Frozen::default(), priors: &Priors::weak(), ..*rules };
        template.family().maximise(sums, &visits, &rules, &mut Vec::new())
    }
}

/// A model from a dense matrix of `moves` whose rows need not be normalised.
pub(crate) fn with_even_start(mut moves: Vec<f64>, emission: Emission) -> Result<Hmm> {
    let states = emission.states();
    for row in moves.chunks_exact_mut(states) {
        normalise(row);
    }
    Hmm::new(vec![1.0 / states as f64; states], Transitions::new(states, &moves)?, emission)
}

/// A model that starts anywhere, and stays in a state as often as it moves to any.
pub(crate) fn with_plain_chain(emission: Emission) -> Result<Hmm> {
    let states = emission.states();
    let stay = |at: usize| if at.is_multiple_of(states + 1) { states as f64 } else { 0.0 };
    with_even_start((0..states * states).map(|at| 1.0 + stay(at)).collect(), emission)
}

/// `model` with the caller's starting values in place of its own.
pub(crate) fn with_parts(model: Hmm, parts: &Parts) -> Result<Hmm> {
    if parts.are_empty() {
        return Ok(model);
    }
    let emission = match (&parts.emission, model.emission()) {
        (Some(given), _) => given.clone(),
        (None, Emission::Gaussian(own)) => {
            let means = parts.means.as_deref().unwrap_or(own.means()).to_vec();
            let covariance = parts.covariance.as_ref().unwrap_or(own.covariance()).clone();
            Gaussian::new(model.states(), means, covariance)?.into()
        }
        (None, own) => own.clone(),
    };
    let start = parts.start.as_deref().unwrap_or(model.start()).to_vec();
    Hmm::new(start, parts.transitions.as_ref().unwrap_or(model.transitions()).clone(), emission)
}
