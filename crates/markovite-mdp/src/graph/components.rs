//! Strongly connected components, and the end components in which a policy can stay for ever.

use super::{Graph, NONE, Predecessors};

/// Components are numbered so that none leads to a later one.
pub struct Components {
    pub of_state: Vec<u32>,
    pub count: usize,
}

/// A state on the path of the depth-first search.
struct Visit {
    state: u32,
    index: u32,
    low: u32,
    next_choice: u32,
    entry: u32,
    entries_end: u32,
}

impl Graph<'_> {
    /// Tarjan's algorithm, without recursion.
    pub fn components(&self, allowed: &[bool]) -> Components {
        const UNSEEN: u32 = 0;
        // A finished state's mark is above every index, so it lowers no `low`.
        let mut marks = vec![UNSEEN; self.states()];
        let (mut path, mut open) = (Vec::<Visit>::new(), Vec::new());
        let (mut index, mut count) = (0, 0);
        for root in 0..self.states() as u32 {
            let mut entering = (marks[root as usize] == UNSEEN).then_some(root);
            loop {
                if let Some(state) = entering.take() {
                    index += 1;
                    marks[state as usize] = index;
                    open.push(state);
                    let next_choice = self.choice_starts[state as usize];
                    let (low, entry, entries_end) = (index, 0, 0);
                    path.push(Visit { state, index, low, next_choice, entry, entries_end });
                }
                let Some(visit) = path.last_mut() else { break };
                entering = self.next_unseen(visit, allowed, &marks);
                if entering.is_some() {
                    continue;
                }
                let Visit { state, index, low, .. } = *visit;
                path.pop();
                if low == index {
                    while let Some(member) = open.pop() {
                        marks[member as usize] = NONE - count;
                        if member == state {
                            break;
                        }
                    }
                    count += 1;
                } else if let Some(parent) = path.last_mut() {
                    parent.low = parent.low.min(low);
                }
            }
        }
        marks.iter_mut().for_each(|mark| *mark = NONE - *mark);
        Components { of_state: marks, count: count as usize }
    }

    #[inline]
    fn next_unseen(&self, visit: &mut Visit, allowed: &[bool], marks: &[u32]) -> Option<u32> {
        let choices_end = self.choice_starts[visit.state as usize + 1];
        loop {
            for &target in &self.targets[visit.entry as usize..visit.entries_end as usize] {
                visit.entry += 1;
                match marks[target as usize] {
                    0 => return Some(target),
                    mark => visit.low = visit.low.min(mark),
                }
            }
            let choice =
                (visit.next_choice..choices_end).find(|&choice| allowed[choice as usize])?;
            visit.next_choice = choice + 1;
            visit.entry = self.entry_starts[choice as usize];
            visit.entries_end = self.entry_starts[choice as usize + 1];
        }
    }
}

impl Predecessors<'_> {
    /// The maximal end components. Only the choices that stay within one remain allowed, and a
    /// state outside all of them has the component `NONE`.
    pub fn end_components(&self, allowed: &mut [bool]) -> Components {
        let graph = self.graph;
        let mut moving = self.count_moving(allowed);
        let mut stuck: Vec<_> = (0..).zip(&moving).filter(|s| *s.1 == 0).map(|s| s.0).collect();
        loop {
            self.cut_off(&mut stuck, &mut moving, allowed, |_| false);
            let mut components = graph.components(allowed);
            let mut stable = true;
            for (state, &own) in components.of_state.iter().enumerate() {
                let leaves = |&target: &u32| components.of_state[target as usize] != own;
                for choice in graph.choices(state) {
                    if allowed[choice] && graph.successors(choice).iter().any(leaves) {
                        (allowed[choice], stable) = (false, false);
                        moving[state] -= 1;
                        stuck.extend((moving[state] == 0).then_some(state as u32));
                    }
                }
            }
            if stable {
                for (state, component) in components.of_state.iter_mut().enumerate() {
                    if !allowed[graph.choices(state)].contains(&true) {
                        *component = NONE;
                    }
                }
                return components;
            }
        }
    }
}
