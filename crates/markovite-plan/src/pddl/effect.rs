//! Reads effects: adds and deletes, conditions, chance, costs and rewards.

use super::formula::Scope;
use super::syntax::Node;
use super::{Amount, Effect};
use crate::Result;

/// How far from 1 a sum of probabilities may be and still count as 1.
const PROBABILITY_SLACK: f64 = 1e-9;

/// The name in `(total-cost)`, which older files write without parentheses.
pub(super) fn counter<'n>(node: &Node<'n>) -> Option<&'n str> {
    node.as_word().or(node.head().filter(|_| node.as_list().is_some_and(|items| items.len() == 1)))
}

impl<'n> Scope<'_, 'n> {
    pub fn effect(&mut self, node: &'n Node<'n>) -> Result<Effect> {
        if node.as_list().is_some_and(<[_]>::is_empty) {
            return Ok(Effect::All(Vec::new()));
        }
        let (head, operands) = node.form("an effect in parentheses")?;
        match head {
            "and" => operands
                .iter()
                .map(|part| self.effect(part))
                .collect::<Result<_>>()
                .map(Effect::All),
            "not" => Ok(Effect::Set(self.predicate(&node.operands::<1>()?[0])?, false)),
            "forall" => self
                .quantified(node, Self::effect)
                .map(|(variables, body)| Effect::Forall(variables, body)),
            "when" => {
                let [condition, body] = node.operands()?;
                Ok(Effect::When(self.formula(condition, true)?, Box::new(self.effect(body)?)))
            }
            // Domains do name predicates `assign` or `increase`; a numeric effect has a list in it.
            _ if self.task.predicates.names.find(head).is_some()
                && operands.iter().all(|operand| operand.as_word().is_some()) =>
            {
                Ok(Effect::Set(self.predicate(node)?, true))
            }
            "probabilistic" => self.chance(node, operands),
            "increase" | "decrease" | "assign" | "scale-up" | "scale-down" => {
                self.numeric(node, head)
            }
            "oneof" => Err(node.unsupported("nondeterministic effects (`oneof`)")),
            "or" | "exists" | "imply" | "=" => {
                Err(node.error(format!("`{head}` belongs in a condition, not in an effect")))
            }
            _ => Ok(Effect::Set(self.predicate(node)?, true)),
        }
    }

    fn chance(&mut self, node: &Node, operands: &'n [Node<'n>]) -> Result<Effect> {
        self.task.not_classical.get_or_insert_with(|| {
            node.error("a plan cannot allow for probabilistic effects; compute a policy instead")
        });
        let mut branches = Vec::new();
        for pair in operands.chunks(2) {
            let probability =
                pair[0].as_number().filter(|probability| (0.0..=1.0).contains(probability));
            let probability =
                probability.ok_or_else(|| pair[0].expected("a probability from 0 to 1"))?;
            let effect = self.effect(
                pair.get(1)
                    .ok_or_else(|| pair[0].error("this probability has no effect after it"))?,
            )?;
            if probability > 0.0 {
                branches.push((probability, effect));
            }
        }
        let total: f64 = branches.iter().map(|branch| branch.0).sum();
        if total > 1.0 + PROBABILITY_SLACK {
            return Err(
                node.error(format!("these probabilities sum to {total}, which is more than 1"))
            );
        }
        if total < 1.0 - PROBABILITY_SLACK {
            branches.push((1.0 - total, Effect::All(Vec::new())));
        } else {
            branches.iter_mut().for_each(|branch| branch.0 /= total);
        }
        Ok(Effect::Chance(branches))
    }

    fn numeric(&mut self, node: &Node, operation: &str) -> Result<Effect> {
        let [target, amount] = node.operands()?;
        match (operation, counter(target)) {
            ("increase", Some("total-cost"))
                if amount.as_number().is_some_and(|cost| cost < 0.0) =>
            {
                Err(amount.unsupported("negative action costs"))
            }
            ("increase", Some("total-cost")) => self.amount(amount).map(Effect::Cost),
            ("increase", Some("reward")) => self.amount(amount).map(Effect::Reward),
            ("decrease", Some("reward")) => Ok(Effect::Reward(negated(self.amount(amount)?))),
            _ => {
                Err(node
                    .unsupported("effects on numeric state, other than increasing `total-cost`,"))
            }
        }
    }

    fn amount(&self, node: &Node) -> Result<Amount> {
        if let Some(number) = node.as_number() {
            return Ok(Amount::Number(number));
        }
        let (head, operands) = node.form("a number or a function")?;
        let operation: fn(f64, f64) -> f64 = match head {
            "-" if operands.len() == 1 => return self.amount(&operands[0]).map(negated),
            "+" => |a, b| a + b,
            "-" => |a, b| a - b,
            "*" => |a, b| a * b,
            "/" => |a, b| a / b,
            "total-cost" | "reward" => {
                return Err(node.unsupported("amounts that depend on numeric state"));
            }
            _ => {
                return self.atom(&self.task.functions, "function", node).map(Amount::Function);
            }
        };
        let [left, right] = node.operands()?;
        Ok(Amount::Arithmetic(operation, Box::new([self.amount(left)?, self.amount(right)?])))
    }
}

fn negated(amount: Amount) -> Amount {
    Amount::Arithmetic(|a, b| a - b, Box::new([Amount::Number(0.0), amount]))
}
