//! Finds the domain and the problem, and reads their sections, whatever order they come in.

use std::path::Path;

use super::declarations::name;
use super::effect::counter;
use super::formula::Scope;
use super::syntax::Node;
use super::{Effect, Formula, Metric, Schema, Source, Task};
use crate::error::unknown;
use crate::{Error, Result};

const DOMAIN_SECTIONS: &str = ":requirements :types :constants :predicates :functions :action";
const PROBLEM_SECTIONS: &str =
    ":domain :requirements :objects :init :goal :goal-reward :metric :length";
const ACTION_KEYS: [&str; 3] = [":parameters", ":precondition", ":effect"];

/// Files declare more than they use, so a feature is refused where it is used, not here.
const REQUIREMENTS: &str = ":strips :typing :negative-preconditions :disjunctive-preconditions \
    :equality :existential-preconditions :universal-preconditions :quantified-preconditions \
    :conditional-effects :adl :action-costs :probabilistic-effects :rewards :mdp :fluents \
    :numeric-fluents :object-fluents :durative-actions :duration-inequalities :continuous-effects \
    :derived-predicates :domain-axioms :timed-initial-literals :preferences :constraints :time \
    :non-deterministic :goal-utilities :hierarchy :method-preconditions :multi-agent :ucpop";

fn unsupported_section(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        ":durative-action" => "durative actions",
        ":derived" | ":axiom" => "derived predicates",
        ":constraints" => "trajectory constraints",
        ":process" | ":event" => "processes and events",
        ":task" | ":method" | ":htn" => "hierarchical tasks",
        _ => return None,
    })
}

/// One `(define (domain NAME) ...)` or `(define (problem NAME) ...)`.
struct Definition<'n> {
    node: &'n Node<'n>,
    name: &'n str,
    sections: &'n [Node<'n>],
}

impl<'n> Definition<'n> {
    fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'n Node<'n>> + use<'n> {
        self.sections.iter().filter(move |section| section.head() == Some(keyword))
    }

    fn bodies(&self, keyword: &'static str) -> impl Iterator<Item = &'n [Node<'n>]> + use<'n> {
        self.all(keyword).filter_map(|section| section.as_list()?.get(1..))
    }

    fn single(&self, keyword: &'static str) -> Result<Option<&'n Node<'n>>> {
        match self.all(keyword).nth(1) {
            Some(second) => Err(second.error(format!("`{keyword}` is given twice"))),
            None => Ok(self.all(keyword).next()),
        }
    }

    fn check_keywords(&self, allowed: &str) -> Result<()> {
        for section in self.sections {
            let (keyword, _) =
                section.form("a section such as `(:action ...)` or `(:init ...)`")?;
            if let Some(feature) = unsupported_section(keyword) {
                return Err(section.unsupported(&format!("{feature} (`{keyword}`)")));
            }
            check_known("section", keyword, allowed, section)?;
        }
        self.bodies(":requirements").flatten().try_for_each(|node| {
            check_known("requirement", node.word("a requirement")?, REQUIREMENTS, node)
        })
    }
}

fn check_known(kind: &str, word: &str, known: &str, node: &Node) -> Result<()> {
    let known = known.split_whitespace();
    if known.clone().any(|candidate| candidate == word) {
        Ok(())
    } else {
        Err(node.error(unknown(kind, word, known)))
    }
}

/// The one domain and the one problem among the top-level nodes of all sources.
fn definitions<'n>(
    nodes: &'n [Node<'n>],
    sources: &[Source],
) -> Result<(Definition<'n>, Definition<'n>)> {
    let (mut domain, mut problem) = (None, None);
    // The oldest competition files start with a Lisp `(in-package ...)`.
    for node in nodes.iter().filter(|node| node.head() != Some("in-package")) {
        let expected = "`(define (domain ...) ...)` or `(define (problem ...) ...)`";
        let ("define", [header, sections @ ..]) = node.form(expected)? else {
            let stray = node.head().is_some_and(|head| head.starts_with(':'));
            return Err(if stray {
                node.error(
                    "this section is outside its `define`: there is a `)` too many before it",
                )
            } else {
                node.expected(expected)
            });
        };
        let (kind, slot) = match header.head() {
            Some(kind @ "domain") => (kind, &mut domain),
            Some(kind @ "problem") => (kind, &mut problem),
            _ => return Err(header.expected("`(domain NAME)` or `(problem NAME)`")),
        };
        let name = header.operands::<1>()?[0].word("a name")?;
        if slot.replace(Definition { node, name, sections }).is_some() {
            return Err(
                header.error(format!("this is a second {kind}; give one domain and one problem"))
            );
        }
    }
    let missing = |kind| {
        let names: Vec<_> = sources.iter().map(Source::name).collect();
        Error::input(format!("no `(define ({kind} ...) ...)` in {}", names.join(" or ")))
    };
    Ok((domain.ok_or_else(|| missing("domain"))?, problem.ok_or_else(|| missing("problem"))?))
}

impl Task {
    /// Reads files that hold one domain and one problem between them, in any order.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self> {
        Self::parse(&paths.iter().map(Source::read).collect::<Result<Vec<_>>>()?)
    }

    /// Parses texts that hold one domain and one problem between them, in any order.
    pub fn parse(sources: &[Source]) -> Result<Self> {
        let mut nodes = Vec::new();
        for source in sources {
            nodes.extend(source.nodes()?);
        }
        let (domain, problem) = definitions(&nodes, sources)?;
        domain.check_keywords(DOMAIN_SECTIONS)?;
        problem.check_keywords(PROBLEM_SECTIONS)?;

        let mut task = Self {
            domain_name: domain.name.to_owned(),
            problem_name: problem.name.to_owned(),
            ..Self::default()
        };
        let Err(mut error) = task.read(&domain, &problem) else {
            return Ok(task);
        };
        // Domains get renamed, so another name is no fault in itself; but it may explain one.
        let wanted = problem.bodies(":domain").flatten().find_map(Node::as_word);
        if let (Error::Input { message, .. }, Some(wanted)) =
            (&mut error, wanted.filter(|&wanted| wanted != domain.name))
        {
            message.push_str(&format!(
                " (the problem is for domain `{wanted}`, but the domain is `{}`)",
                domain.name
            ));
        }
        Err(error)
    }

    fn read<'n>(&mut self, domain: &Definition<'n>, problem: &Definition<'n>) -> Result<()> {
        self.declare_objects(
            domain.bodies(":types"),
            domain.bodies(":constants").chain(problem.bodies(":objects")),
        )?;
        self.predicates = self.read_signatures(domain.bodies(":predicates"))?;
        self.functions = self.read_signatures(domain.bodies(":functions"))?;
        domain.all(":action").try_for_each(|action| self.read_action(action))?;

        problem.bodies(":init").flatten().try_for_each(|item| self.read_initial(item))?;
        if let Some(metric) = problem.single(":metric")? {
            self.read_metric(metric)?;
        }
        if let Some(section) = problem.single(":goal-reward")? {
            let [reward] = section.operands()?;
            self.goal_reward = reward.as_number().ok_or_else(|| reward.expected("a number"))?;
        }
        match problem.single(":goal")? {
            Some(section) => {
                let mut scope = Scope::new(self);
                let goal = scope.formula(&section.operands::<1>()?[0], true)?;
                (self.goal_slots, self.goal) = (scope.slots, goal);
            }
            // Rewards alone make a task, which then never ends.
            None if self.metric == Metric::Reward => {
                self.goal = Formula::Join(super::Connective::Or, Vec::new())
            }
            None => return Err(problem.node.error("the problem has no `:goal`")),
        }
        Ok(())
    }

    fn read_action<'n>(&mut self, node: &'n Node<'n>) -> Result<()> {
        let (title, rest) = node
            .form("an action")?
            .1
            .split_first()
            .ok_or_else(|| node.error("this action has no name"))?;
        let action = name(title, "the action's name")?;
        if self.action_names.insert(action) as usize != self.schemas.len() {
            return Err(title.error(format!("action `{action}` is defined twice")));
        }
        let mut values = [None; 3];
        for pair in rest.chunks(2) {
            let key = pair[0].word("`:parameters`, `:precondition` or `:effect`")?;
            let position = ACTION_KEYS.iter().position(|&known| known == key);
            let position =
                position.ok_or_else(|| pair[0].error(unknown("keyword", key, ACTION_KEYS)))?;
            let value = pair
                .get(1)
                .ok_or_else(|| pair[0].error(format!("`{key}` has nothing after it")))?;
            if values[position].replace(value).is_some() {
                return Err(pair[0].error(format!("`{key}` is given twice")));
            }
        }
        let [parameters, precondition, effect] = values;
        let mut scope = Scope::new(self);
        let schema = Schema {
            parameters: parameters.map_or(Ok(Vec::new()), |list| scope.declare(list))?,
            precondition: precondition
                .map_or(Ok(Formula::default()), |formula| scope.formula(formula, true))?,
            effect: effect.map_or(Ok(Effect::All(Vec::new())), |effect| scope.effect(effect))?,
            slots: scope.slots,
        };
        self.schemas.push(schema);
        Ok(())
    }

    fn read_initial(&mut self, node: &Node) -> Result<()> {
        match node.form("a fact in parentheses")? {
            ("and", items) => items.iter().try_for_each(|item| self.read_initial(item)),
            // What is not listed is false already.
            ("not", [fact]) => self.read_fact(fact).map(drop),
            ("=", [function, _]) if matches!(counter(function), Some("total-cost" | "reward")) => {
                Ok(())
            }
            ("=", [function, value]) => {
                let scope = Scope::new(self);
                let key =
                    scope.atom(&scope.task.functions, "function", function)?.tuple(&[]).collect();
                let number = value.as_number().ok_or_else(|| value.expected("a number"))?;
                match self.function_values.insert(key, number) {
                    Some(earlier) if earlier != number => {
                        Err(node.error(format!("this already has the value {earlier}")))
                    }
                    _ => Ok(()),
                }
            }
            ("at", [time, fact]) if time.as_number().is_some() && fact.as_list().is_some() => {
                Err(node.unsupported("timed initial literals"))
            }
            (head @ ("probabilistic" | "oneof" | "unknown"), _)
                if self.predicates.names.find(head).is_none() =>
            {
                Err(node.unsupported("uncertain initial states"))
            }
            _ => self.read_fact(node).map(|fact| self.init.push(fact)),
        }
    }

    fn read_metric(&mut self, section: &Node) -> Result<()> {
        let [direction, quantity] = section.operands()?;
        self.metric = match (direction.as_word(), counter(quantity)) {
            (Some("minimize"), Some("total-cost")) => Metric::TotalCost,
            // Without durations, time is the number of steps.
            (Some("minimize"), Some("total-time")) => Metric::Steps,
            (Some("maximize"), Some("reward")) => {
                self.not_classical.get_or_insert_with(|| {
                    section.error("a plan cannot maximise reward; compute a policy instead")
                });
                Metric::Reward
            }
            _ => {
                return Err(section.unsupported(
                    "metrics other than `minimize (total-cost)` and `maximize (reward)`",
                ));
            }
        };
        Ok(())
    }
}
