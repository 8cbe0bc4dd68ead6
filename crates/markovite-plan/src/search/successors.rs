//! Finds the applicable actions through a trie over their preconditions.

use crate::ground::{GroundTask, Literal};

/// The trie in preorder: a failed test jumps over its subtree, a passed one walks on.
pub struct Successors<'a> {
    ground: &'a GroundTask,
    nodes: Vec<Node>,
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
        Self { ground, nodes }
    }

    /// Replaces `actions` with those that apply in `state`.
    pub fn applicable(&self, state: &[u64], actions: &mut Vec<u32>) {
        actions.clear();
        let mut position = 0;
        while let Some(&node) = self.nodes.get(position) {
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
