//! Following a given policy or a fixed plan: exactly, or by simulation.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::error::invalid;
use crate::{Builder, Choice, Error, Mdp, Options, Result, Solution};

/// What comes of taking a plan's actions in turn, whatever happens. The plan stops in a goal, and
/// in a state where its next action cannot be taken.
#[derive(Debug, Clone, PartialEq)]
pub struct PlanOutcome {
    /// The probability of reaching a goal.
    pub goal_probability: f64,
    /// The probability of stopping because an action cannot be taken.
    pub stuck_probability: f64,
    /// The expected sum of discounted rewards.
    pub reward: f64,
    /// The states in which it can stop, in rising order, with their probabilities.
    pub ends: Vec<(u32, f64)>,
}

/// One step of a simulation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SimulatedStep {
    /// The state before it.
    pub state: u32,
    /// The action taken.
    pub action: u32,
    /// The action's expected reward in that state.
    pub reward: f64,
    /// The state after it.
    pub next: u32,
}

/// The probabilities of some of the states.
struct Masses {
    states: Vec<u32>,
    /// For every state, 0 unless it is listed.
    masses: Vec<f64>,
}

impl Masses {
    fn new(states: usize) -> Self {
        Self { states: Vec::new(), masses: vec![0.0; states] }
    }

    fn add(&mut self, state: u32, mass: f64) {
        if self.masses[state as usize] == 0.0 && mass > 0.0 {
            self.states.push(state);
        }
        self.masses[state as usize] += mass;
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.states.drain(..).map(|state| (state, std::mem::take(&mut self.masses[state as usize])))
    }
}

impl Mdp<'_> {
    /// The values of `policy`, which holds an action for each state in which the process goes on.
    pub fn evaluate(&self, policy: &[Option<u32>], options: &Options) -> Result<Solution> {
        if policy.len() != self.states() {
            let (given, states) = (policy.len(), self.states());
            return Err(invalid!("the policy has {given} actions, for {states} states"));
        }
        let mut builder = Builder::default();
        for (state, &action) in policy.iter().enumerate() {
            if let Some(choice) = self.prescribed(state, action)? {
                builder.action(choice.action, choice.reward, choice.outcomes());
            }
            if self.is_goal(state) { builder.end_goal() } else { builder.end_state_or_dead_end() }
        }
        builder.names(self.names.clone());
        let chain = Mdp { has_goal_formula: self.has_goal_formula, ..builder.finish()? };
        chain.solve_as(options, self.is_shortest_path())
    }

    /// The states that `policy` can lead to from `start`, the nearest first.
    pub fn visited(&self, policy: &[Option<u32>], start: usize) -> Result<Vec<u32>> {
        self.check_start(start)?;
        let (mut seen, mut order, mut done) = (vec![false; self.states()], vec![start as u32], 0);
        seen[start] = true;
        while let Some(&state) = order.get(done) {
            done += 1;
            let action = policy.get(state as usize).copied().flatten();
            let targets = self.prescribed(state as usize, action)?.map_or(&[][..], |c| c.targets);
            let is_new = |next: &&u32| !std::mem::replace(&mut seen[**next as usize], true);
            order.extend(targets.iter().filter(is_new));
        }
        Ok(order)
    }

    /// What comes of `plan` from `start`.
    pub fn evaluate_plan(&self, start: usize, plan: &[u32], discount: f64) -> Result<PlanOutcome> {
        Options { discount, ..Options::default() }.check()?;
        self.check_start(start)?;
        let [mut running, mut later, mut stopped] = [(); 3].map(|()| Masses::new(self.states()));
        running.add(start as u32, 1.0);
        let (mut reward, mut stuck_probability, mut worth) = (0.0, 0.0, 1.0);
        for &action in plan {
            for (state, mass) in running.drain() {
                if let Some(choice) = self.choice(state as usize, action) {
                    reward += worth * mass * choice.reward;
                    choice.outcomes().for_each(|(next, p)| later.add(next, mass * p));
                } else {
                    stuck_probability += if self.is_goal(state as usize) { 0.0 } else { mass };
                    stopped.add(state, mass);
                }
            }
            std::mem::swap(&mut running, &mut later);
            worth *= discount;
        }
        running.drain().for_each(|(state, mass)| stopped.add(state, mass));
        stopped.states.sort_unstable();
        let ends: Vec<_> = stopped.drain().collect();
        let in_goals = ends.iter().filter(|(state, _)| self.is_goal(*state as usize));
        let goal_probability = in_goals.fold(0.0, |sum, (_, mass)| sum + mass);
        Ok(PlanOutcome { goal_probability, stuck_probability, reward, ends })
    }

    /// One run of `policy` from `start`, for `steps` or until the process ends. A policy of steps
    /// x states, as for a horizon, also ends with its last step.
    pub fn simulate(
        &self,
        policy: &[Option<u32>],
        start: usize,
        steps: usize,
        seed: u64,
    ) -> Result<Vec<SimulatedStep>> {
        let (given, states) = (policy.len(), self.states());
        if given == 0 || !given.is_multiple_of(states) {
            return Err(invalid!("the policy has {given} actions, for {states} states"));
        }
        let steps = if given > states { steps.min(given / states) } else { steps };
        self.run(start, steps, seed, |step, state| {
            self.prescribed(state, policy[step % (given / states) * states + state])
        })
    }

    /// One run of `plan` from `start`.
    pub fn simulate_plan(
        &self,
        plan: &[u32],
        start: usize,
        seed: u64,
    ) -> Result<Vec<SimulatedStep>> {
        self.run(start, plan.len(), seed, |step, state| Ok(self.choice(state, plan[step])))
    }

    fn run<'a>(
        &self,
        mut state: usize,
        steps: usize,
        seed: u64,
        choose: impl Fn(usize, usize) -> Result<Option<Choice<'a>>>,
    ) -> Result<Vec<SimulatedStep>> {
        self.check_start(state)?;
        let limit = crate::Limits::default().memory;
        if steps > limit / size_of::<SimulatedStep>() {
            return Err(Error::TooLarge { what: format!("a run of {steps} steps"), limit });
        }
        let (mut random, mut run) = (Pcg64Mcg::seed_from_u64(seed), Vec::new());
        for step in 0..steps {
            let Some(choice) = choose(step, state)? else { break };
            let mut left: f64 = random.random();
            let drawn = choice.probabilities.iter().position(|probability| {
                left -= probability;
                left < 0.0
            });
            let next = choice.targets[drawn.unwrap_or(choice.targets.len() - 1)];
            let Choice { action, reward, .. } = choice;
            run.push(SimulatedStep { state: state as u32, action, reward, next });
            state = next as usize;
        }
        Ok(run)
    }

    /// The choice that a policy makes, or `None` where the process ends.
    fn prescribed(&self, state: usize, action: Option<u32>) -> Result<Option<Choice<'_>>> {
        if self.open_choices(state).is_empty() {
            return Ok(None);
        }
        let silent = || invalid!("the policy has no action for state {}", self.quoted_state(state));
        let action = action.ok_or_else(silent)?;
        let missing = || invalid!("{}: there is no such action", self.quoted_choice(state, action));
        self.choice(state, action).ok_or_else(missing).map(Some)
    }

    fn check_start(&self, start: usize) -> Result<()> {
        match start < self.states() {
            true => Ok(()),
            false => Err(invalid!("start {start} is not one of the {} states", self.states())),
        }
    }
}
