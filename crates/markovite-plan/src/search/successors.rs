//! Finds the applicable actions through a trie over their preconditions.

use std::ops::Range;

use crate::ground::{GroundTask, Literal, state};

/// The trie in preorder: a failed test jumps over its subtree, a passed one walks on.
pub struct Successors<'a> {
    ground: &'a GroundTask,
    nodes: Vec<Node>,
    /// The actions without a test are the first nodes, up to this one.
    untested: usize,
    /// The subtree under each literal that is tested first. Those can be many, and few hold.
    subtrees: Vec<Range<u32>>,
    /// For each value, the facts that are tested first for it.
    first_tests: [Vec<u64>; 2],
}

#[derive(Clone, Copy)]
enum Node {
    Test { literal: Literal, subtree_end: u32 },
    Action { number: u32, has_choices: bool },
}

impl<'a> Successors<'a> {
    /// Indexes the actions of `ground`.
    pub fn new(ground: &'a GroundTask) -> Self {
        // Test first the facts that many actions share, and leave negations, which mostly hold, to the last.
        let mut uses = vec![0_u32; 2 * ground.facts.len()];
        ground
            .actions
            .iter()
            .flat_map(|action| &action.precondition.literals)
            .for_each(|literal| uses[literal.index()] += 1);
        let mut tests = crate::tuples::Lists::default();
        let mut buffer = Vec::new();
        for action in &ground.actions {
            buffer.clone_from(&action.precondition.literals);
            buffer.sort_unstable_by_key(|literal| {
                (!literal.value(), std::cmp::Reverse(uses[literal.index()]), *literal)
            });
            tests.push(buffer.iter().copied());
        }
        let mut order: Vec<u32> = (0..ground.actions.len() as u32).collect();
        order.sort_by_key(|&number| &tests[number]);

        let mut nodes = Vec::new();
        let mut path: Vec<(Literal, usize)> = Vec::new();
        let close = |path: &mut Vec<(Literal, usize)>, depth: usize, nodes: &mut Vec<Node>| {
            for (literal, position) in path.drain(depth..) {
                nodes[position] = Node::Test { literal, subtree_end: nodes.len() as u32 };
            }
        };
        for number in order {
            let shared = path
                .iter()
                .zip(&tests[number])
                .take_while(|(open, literal)| open.0 == **literal)
                .count();
            close(&mut path, shared, &mut nodes);
            for &literal in &tests[number][shared..] {
                path.push((literal, nodes.len()));
                nodes.push(Node::Test { literal, subtree_end: 0 });
            }
            nodes.push(Node::Action {
                number,
                has_choices: !ground.actions[number as usize].precondition.choices.is_empty(),
            });
        }
        close(&mut path, 0, &mut nodes);

        let untested = nodes.iter().take_while(|node| matches!(node, Node::Action { .. })).count();
        let mut subtrees = vec![0..0; 2 * ground.facts.len()];
        let (mut first_tests, mut position) =
            ([(); 2].map(|()| state::empty(ground.facts.len())), untested);
        while let Some(&Node::Test { literal, subtree_end }) = nodes.get(position) {
            subtrees[literal.index()] = position as u32 + 1..subtree_end;
            state::insert(&mut first_tests[usize::from(literal.value())], literal.fact());
            position = subtree_end as usize;
        }
        Self { ground, nodes, untested, subtrees, first_tests }
    }

    /// Replaces `actions` with those that apply in `state`.
    pub fn applicable(&self, state: &[u64], actions: &mut Vec<u32>) {
        actions.clear();
        self.walk(0..self.untested, state, actions);
        let words = state.iter().zip(&self.first_tests[0]).zip(&self.first_tests[1]);
        for (first, ((word, for_false), for_true)) in (0..).step_by(64).zip(words) {
            for bit in state::facts(&[word & for_true | !word & for_false]) {
                let passed = Literal::new(first + bit, word >> bit & 1 == 1);
                let Range { start, end } = self.subtrees[passed.index()];
                self.walk(start as usize..end as usize, state, actions);
            }
        }
    }

    #[inline]
    fn walk(&self, nodes: Range<usize>, state: &[u64], actions: &mut Vec<u32>) {
        let (mut position, nodes) = (nodes.start, &self.nodes[..nodes.end]);
        while let Some(&node) = nodes.get(position) {
            position += 1;
            match node {
                Node::Test { literal, subtree_end } if !literal.holds(state) => {
                    position = subtree_end as usize
                }
                Node::Action { number, has_choices }
                    if !has_choices
                        || self.ground.actions[number as usize].precondition.holds(state) =>
                {
                    actions.push(number);
                }
                _ => {}
            }
        }
    }
}
