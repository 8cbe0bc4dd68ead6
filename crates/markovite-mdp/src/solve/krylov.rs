//! Rough evaluation of a policy by BiCGSTAB, with a Gauss-Seidel sweep as its preconditioner.
//! Sweeps alone crawl where a policy lingers; this removes such slow modes in a few steps.

use std::ops::Range;

use markovite_plan::Budget;

use super::system::System;
use crate::Result;

/// The policy will change again, so it is enough to shrink the residual by this factor.
const REDUCTION: f64 = 0.05;

/// A policy's moves within a component, numbered from its first node.
#[derive(Default)]
pub struct Evaluation {
    row_ends: Vec<u32>,
    targets: Vec<u32>,
    probabilities: Vec<f64>,
    vectors: [Vec<f64>; 6],
}

impl Evaluation {
    /// Sweeps once, and keeps the rows that were best. Returns the largest change.
    pub fn improve(&mut self, system: &System, nodes: Range<usize>, values: &mut [f64]) -> f64 {
        let Self { row_ends, targets, probabilities, vectors: [changes, ..] } = self;
        row_ends.clear();
        targets.clear();
        probabilities.clear();
        changes.clear();
        for node in nodes.clone() {
            let (row, value) = system.best(node, values);
            changes.push(value - std::mem::replace(&mut values[node], value));
            for (target, probability) in system.outcomes(row).filter(|o| o.0 >= nodes.start) {
                targets.push((target - nodes.start) as u32);
                probabilities.push(probability);
            }
            row_ends.push(targets.len() as u32);
        }
        super::largest_magnitude(changes)
    }

    /// Moves `values`, the component's own, towards those of the policy that `improve` kept.
    /// Returns false if `most_steps` were too few, and plain sweeps of the policy stood in.
    pub fn evaluate(
        &mut self,
        values: &mut [f64],
        most_steps: usize,
        budget: &Budget,
    ) -> Result<bool> {
        let mut vectors = std::mem::take(&mut self.vectors);
        let [residual, shadow, direction, image, second_image, total] = &mut vectors;
        // What one more sweep would add.
        self.sweep(residual);
        shadow.clone_from(residual);
        direction.clone_from(residual);
        total.clear();
        total.resize(values.len(), 0.0);
        let initial = dot(residual, residual);
        let (mut overlap, mut norm) = (initial, initial);
        for _ in 0..most_steps {
            budget.spend(2 * (self.targets.len() + values.len()))?;
            self.apply(direction, image);
            let stride = overlap / dot(shadow, image);
            if !stride.is_finite() {
                break;
            }
            add(total, stride, direction);
            add(residual, -stride, image);
            self.apply(residual, second_image);
            let smoothing = dot(second_image, residual) / dot(second_image, second_image);
            let smoothing = if smoothing.is_finite() { smoothing } else { 0.0 };
            add(total, smoothing, residual);
            add(residual, -smoothing, second_image);
            norm = dot(residual, residual);
            if norm <= REDUCTION * REDUCTION * initial {
                break;
            }
            let earlier = std::mem::replace(&mut overlap, dot(shadow, residual));
            let kept = overlap / earlier * stride / smoothing;
            for ((direction, residual), image) in direction.iter_mut().zip(&*residual).zip(&*image)
            {
                *direction = residual + kept * (*direction - smoothing * image);
            }
        }
        // The method fails on long journeys, and must for a policy that never ends.
        let reduced = norm <= REDUCTION * REDUCTION * initial;
        if reduced {
            add(values, 1.0, total);
        } else {
            for _ in 0..most_steps {
                add(values, 1.0, shadow);
                self.sweep(shadow);
            }
        }
        self.vectors = vectors;
        Ok(reduced)
    }

    /// A sweep without rewards.
    fn sweep(&self, vector: &mut [f64]) {
        let mut start = 0;
        for (node, &end) in self.row_ends.iter().enumerate() {
            let entries = std::mem::replace(&mut start, end as usize)..end as usize;
            let (targets, chances) = (&self.targets[entries.clone()], &self.probabilities[entries]);
            vector[node] = super::bellman::expectation(targets, chances, vector);
        }
    }

    /// `image = vector - sweep(vector)`
    fn apply(&self, vector: &[f64], image: &mut Vec<f64>) {
        vector.clone_into(image);
        self.sweep(image);
        image.iter_mut().zip(vector).for_each(|(image, own)| *image = own - *image);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_eights, a_rest), (b_eights, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_eights.iter().zip(b_eights) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// `to += times * what`
fn add(to: &mut [f64], times: f64, what: &[f64]) {
    to.iter_mut().zip(what).for_each(|(to, what)| *to += times * what);
}
