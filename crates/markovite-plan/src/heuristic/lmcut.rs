//! LM-cut (Helmert and Domshlak, 2009), which goes on from inherited landmarks (Pommerening and
//! Helmert, 2013).
//!
//! A landmark here is a set of actions of which every plan uses one, with a share of their costs.
//! All links of an action draw on its one cost, which keeps the sum admissible with conditional
//! effects too.

use super::queue::AtomQueue;
use super::relaxation::{Link, NONE, Relaxation};
use crate::GaveUp;
use crate::limits::Budget;
use crate::tuples::{Lists, TupleSet};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Rule {
    unmet: u32,
    /// Its dearest condition, and that one's h-max value.
    supporter: u32,
    level: u32,
}

pub(crate) struct LmCut<'a> {
    relaxation: &'a Relaxation,
    /// Costs are counted in multiples of this, rounded down, so that h-max values fit 32 bits.
    unit: u64,
    full_costs: Vec<u32>,
    fresh_rules: Vec<Rule>,
    links_of: Lists<Link>,
    /// Each distinct landmark: its cost, and then its sorted actions.
    landmarks: TupleSet,
    /// The landmarks of each evaluated state.
    collections: Lists,

    costs: Vec<u32>,
    rules: Vec<Rule>,
    levels: Vec<u32>,
    in_zone: Vec<bool>,
    queue: AtomQueue,
    zone: Vec<u32>,
    ready: Vec<u32>,
    /// Actions that lead into the zone, each with the atom that it leads from.
    entrances: Vec<(u32, u32)>,
    cut: Vec<u32>,
    found: Vec<u32>,
}

/// What is left of a state's estimate after each action.
pub(crate) struct Inheritance<'a> {
    total: u64,
    unit: u64,
    full_costs: &'a [u32],
    costs_left: &'a [u32],
}

impl Inheritance<'_> {
    #[inline]
    pub fn after(&self, action: u32) -> u64 {
        (self.total
            - u64::from(self.full_costs[action as usize] - self.costs_left[action as usize]))
            * self.unit
    }
}

impl<'a> LmCut<'a> {
    /// The empty collection of landmarks.
    pub const NO_LANDMARKS: u32 = 0;

    pub fn new(relaxation: &'a Relaxation, action_costs: &[u64]) -> Self {
        let divisor = action_costs.iter().copied().fold(0, greatest_common_divisor).max(1);
        let dearest = action_costs.iter().copied().max().unwrap_or(0);
        let unit =
            divisor.max(dearest.div_ceil(u64::from(UNREACHED) / (relaxation.atoms as u64 + 1)));
        let full_costs: Vec<u32> =
            action_costs.iter().map(|cost| (cost / unit) as u32).chain([0]).collect();

        let fresh = |rule| Rule {
            unmet: relaxation.conditions[rule].len() as u32,
            supporter: NONE,
            level: UNREACHED,
        };
        let fresh_rules: Vec<Rule> = (0..relaxation.rules() as u32).map(fresh).collect();
        let links = relaxation.results.numbered_items().map(|(_, link)| (link.action, link));
        let mut collections = Lists::default();
        collections.push([]);
        Self {
            relaxation,
            unit,
            links_of: Lists::grouped(full_costs.len(), links),
            landmarks: TupleSet::default(),
            collections,
            costs: full_costs.clone(),
            rules: fresh_rules.clone(),
            full_costs,
            fresh_rules,
            levels: vec![UNREACHED; relaxation.atoms],
            in_zone: vec![false; relaxation.atoms],
            queue: AtomQueue::new(),
            zone: Vec::new(),
            ready: vec![0; relaxation.rules() + 1],
            entrances: Vec::new(),
            cut: Vec::new(),
            found: Vec::new(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.landmarks.bytes() + self.collections.bytes()
    }

    /// The estimates that successors get from a collection of landmarks.
    pub fn inheritance(&mut self, collection: u32) -> Inheritance<'_> {
        let total = self.adopt(collection, NONE);
        Inheritance {
            total,
            unit: self.unit,
            full_costs: &self.full_costs,
            costs_left: &self.costs,
        }
    }

    /// The estimate and the landmarks of a state that was reached by `action` from one with the
    /// landmarks `inherited`; `None` for a dead end.
    pub fn evaluate(
        &mut self,
        state: &[u64],
        inherited: u32,
        action: u32,
        budget: &Budget,
    ) -> Result<Option<(u64, u32)>, GaveUp> {
        let mut total = self.adopt(inherited, action);
        budget.spend(self.relaxation.size())?;
        self.explore(state);
        loop {
            match self.levels[self.relaxation.goal as usize] {
                UNREACHED => return Ok(None),
                0 => {
                    return Ok(Some((
                        total * self.unit,
                        self.collections.push(self.found.iter().copied()),
                    )));
                }
                _ => budget.spend(self.relaxation.size())?,
            }
            self.find_cut();
            let share =
                self.cut.iter().map(|&action| self.costs[action as usize]).min().unwrap_or(0);
            total += u64::from(share);
            self.discount_cut(share);
            self.cut.insert(0, share);
            self.found.push(self.landmarks.insert(&self.cut).0);
        }
    }

    /// Starts from the collection's landmarks that lack `spent`, and returns their total cost.
    fn adopt(&mut self, collection: u32, spent: u32) -> u64 {
        self.costs.copy_from_slice(&self.full_costs);
        self.found.clear();
        let mut total = 0;
        for &landmark in &self.collections[collection] {
            let (share, actions) = (self.landmarks[landmark][0], &self.landmarks[landmark][1..]);
            if !actions.contains(&spent) {
                actions.iter().for_each(|&action| self.costs[action as usize] -= share);
                total += u64::from(share);
                self.found.push(landmark);
            }
        }
        total
    }

    /// Computes h-max, or stops early if the goal is free.
    fn explore(&mut self, state: &[u64]) {
        let Self { relaxation, queue, .. } = self;
        let (rules, levels, ready) =
            (&mut self.rules[..], &mut self.levels[..], &mut self.ready[..]);
        rules.copy_from_slice(&self.fresh_rules);
        levels.fill(UNREACHED);
        queue.clear();
        relaxation.for_each_true(state, |atom| {
            levels[atom as usize] = 0;
            queue.push(0, atom);
        });
        while let Some((level, atom)) = queue.pop() {
            if levels[relaxation.goal as usize] == 0 {
                return;
            }
            if levels[atom as usize] < level {
                continue;
            }
            let mut count = 0;
            for &number in &relaxation.consumers[atom] {
                let unmet = &mut rules[number as usize].unmet;
                *unmet -= 1;
                ready[count] = number;
                count += usize::from(*unmet == 0);
            }
            for &number in &ready[..count] {
                let rule = &mut rules[number as usize];
                (rule.supporter, rule.level) = (atom, level);
                offer(&relaxation.results[number], level, &self.costs, levels, queue);
            }
        }
    }

    /// Finds the actions that lead into the zone from which the goal is free.
    ///
    /// The original algorithm then keeps only those that the state reaches without crossing the
    /// zone. That second pass costs more than it gains (Lauer and Fickert, 2020), and a superset
    /// of a landmark is still one.
    fn find_cut(&mut self) {
        let Self { relaxation, in_zone, zone, cut, rules, costs, .. } = self;
        zone.drain(..).for_each(|atom| in_zone[atom as usize] = false);
        cut.clear();
        in_zone[relaxation.goal as usize] = true;
        zone.push(relaxation.goal);
        let mut done = 0;
        while let Some(&atom) = zone.get(done) {
            done += 1;
            for link in &relaxation.producers[atom] {
                let supporter = rules[link.rule as usize].supporter;
                if supporter == NONE || in_zone[supporter as usize] {
                    continue;
                }
                if costs[link.action as usize] == 0 {
                    in_zone[supporter as usize] = true;
                    zone.push(supporter);
                } else {
                    self.entrances.push((supporter, link.action));
                }
            }
        }
        cut.extend(
            self.entrances
                .drain(..)
                .filter(|&(from, _)| !in_zone[from as usize])
                .map(|(_, action)| action),
        );
        cut.sort_unstable();
        cut.dedup();
    }

    /// Takes `share` off the cut's costs, and lowers the h-max values that this affects.
    fn discount_cut(&mut self, share: u32) {
        let Self { relaxation, queue, .. } = self;
        let (rules, levels, costs) =
            (&mut self.rules[..], &mut self.levels[..], &mut self.costs[..]);
        queue.clear();
        for &action in &self.cut {
            costs[action as usize] -= share;
            for link in self.links_of[action].chunks(1) {
                let level = rules[link[0].rule as usize].level;
                if level != UNREACHED {
                    offer(link, level, costs, levels, queue);
                }
            }
        }
        while let Some((level, atom)) = queue.pop() {
            if levels[relaxation.goal as usize] == 0 {
                return;
            }
            if levels[atom as usize] < level {
                continue;
            }
            for &number in &relaxation.consumers[atom] {
                let rule = &mut rules[number as usize];
                if rule.supporter != atom {
                    continue;
                }
                let mut dearest = (atom, level);
                for &condition in &relaxation.conditions[number] {
                    if levels[condition as usize] > dearest.1 {
                        dearest = (condition, levels[condition as usize]);
                    }
                }
                rule.supporter = dearest.0;
                if dearest.1 < rule.level {
                    rule.level = dearest.1;
                    offer(&relaxation.results[number], rule.level, costs, levels, queue);
                }
            }
        }
    }
}

/// Lowers the levels of the atoms that `links` give, from a rule that is met at `met`.
#[inline]
fn offer(links: &[Link], met: u32, costs: &[u32], levels: &mut [u32], queue: &mut AtomQueue) {
    for link in links {
        let level = met + costs[link.action as usize];
        if level < levels[link.atom as usize] {
            levels[link.atom as usize] = level;
            queue.push(level, link.atom);
        }
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
