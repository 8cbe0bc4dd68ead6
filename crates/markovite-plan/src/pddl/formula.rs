//! Reads conditions into negation normal form.

use super::declarations::{typed_list, variable_name};
use super::syntax::Node;
use super::{Atom, Connective, Fact, Formula, Object, Signatures, Task, Term, Variable};
use crate::Result;
use crate::error::unknown;

/// Grounding recurses once for each variable.
const MAX_VARIABLES_IN_SCOPE: usize = 200;

/// Reads one action or the goal, keeping track of the variables in scope.
pub(super) struct Scope<'t, 'n> {
    pub task: &'t mut Task,
    visible: Vec<(&'n str, usize)>,
    /// How many variables have been declared.
    pub slots: usize,
}

impl<'t, 'n> Scope<'t, 'n> {
    pub fn new(task: &'t mut Task) -> Self {
        Self { task, visible: Vec::new(), slots: 0 }
    }

    /// Brings the variables of a typed list into scope.
    pub fn declare(&mut self, list: &'n Node<'n>) -> Result<Vec<Variable>> {
        let outer = self.visible.len();
        let mut variables = Vec::new();
        for (node, spec) in typed_list(list.list("variables in parentheses")?)? {
            let name = variable_name(node)?;
            if self.visible[outer..].iter().any(|&(other, _)| other == name) {
                return Err(node.error(format!("`{name}` is declared twice")));
            }
            if self.visible.len() == MAX_VARIABLES_IN_SCOPE {
                return Err(node
                    .error(format!("more than {MAX_VARIABLES_IN_SCOPE} variables are in scope")));
            }
            variables
                .push(Variable { slot: self.slots, kind: self.task.resolve_type(spec.as_ref())? });
            self.visible.push((name, self.slots));
            self.slots += 1;
        }
        Ok(variables)
    }

    /// Reads `(quantifier (variables) body)`.
    pub fn quantified<T>(
        &mut self,
        node: &'n Node<'n>,
        read: impl FnOnce(&mut Self, &'n Node<'n>) -> Result<T>,
    ) -> Result<(Vec<Variable>, Box<T>)> {
        let [variables, body] = node.operands()?;
        let outer = self.visible.len();
        let variables = self.declare(variables)?;
        let body = read(self, body)?;
        self.visible.truncate(outer);
        Ok((variables, Box::new(body)))
    }

    /// Reads a condition, or its negation if `positive` is false.
    pub fn formula(&mut self, node: &'n Node<'n>, positive: bool) -> Result<Formula> {
        let connective = |conjunctive| {
            if conjunctive == positive { Connective::And } else { Connective::Or }
        };
        if node.as_list().is_some_and(<[_]>::is_empty) {
            return Ok(Formula::Join(connective(true), Vec::new()));
        }
        let (head, operands) = node.form("a condition in parentheses")?;
        match head {
            "and" | "or" => {
                self.join(connective(head == "and"), operands.iter().map(|part| (part, positive)))
            }
            "not" => self.formula(&node.operands::<1>()?[0], !positive),
            "imply" => {
                let [premise, conclusion] = node.operands()?;
                self.join(connective(false), [(premise, !positive), (conclusion, positive)])
            }
            "forall" | "exists" => {
                let (variables, body) =
                    self.quantified(node, |scope, body| scope.formula(body, positive))?;
                Ok(Formula::Quantified(connective(head == "forall"), variables, body))
            }
            "=" if operands.iter().all(|operand| operand.as_word().is_some()) => {
                let [left, right] = node.operands()?;
                Ok(Formula::Equal(self.term(left)?, self.term(right)?, positive))
            }
            "=" | "<" | "<=" | ">" | ">=" => Err(node.unsupported("conditions on numeric state")),
            "preference" if self.task.predicates.names.find(head).is_none() => {
                Err(node.unsupported("preferences"))
            }
            _ => Ok(Formula::Atom(self.predicate(node)?, positive)),
        }
    }

    fn join(
        &mut self,
        connective: Connective,
        operands: impl IntoIterator<Item = (&'n Node<'n>, bool)>,
    ) -> Result<Formula> {
        let mut parts = Vec::new();
        for (node, positive) in operands {
            match self.formula(node, positive)? {
                Formula::Join(inner, more) if inner == connective => parts.extend(more),
                part => parts.push(part),
            }
        }
        Ok(if parts.len() == 1 { parts.swap_remove(0) } else { Formula::Join(connective, parts) })
    }

    pub fn predicate(&self, node: &Node) -> Result<Atom> {
        let atom = self.atom(&self.task.predicates, "predicate", node)?;
        // An object of the wrong type is a slip that would otherwise show only as "unsolvable".
        let kinds = &self.task.predicates.parameters[atom.symbol as usize];
        for ((term, &kind), argument) in atom.terms.iter().zip(kinds).zip(node.form("a fact")?.1) {
            if let (Term::Object(object), 0) = (*term, self.slots) {
                self.task.check_type(object, kind, argument)?;
            }
        }
        Ok(atom)
    }

    pub fn atom(&self, signatures: &Signatures, kind: &str, node: &Node) -> Result<Atom> {
        let (symbol, arguments) = signatures.resolve(kind, node)?;
        Ok(Atom {
            symbol,
            terms: arguments.iter().map(|argument| self.term(argument)).collect::<Result<_>>()?,
        })
    }

    fn term(&self, node: &Node) -> Result<Term> {
        let word = node.word("a variable or an object")?;
        if !word.starts_with('?') {
            return self.task.objects.resolve("object", word, node).map(Term::Object);
        }
        match self.visible.iter().rfind(|&&(name, _)| name == word) {
            Some(&(_, slot)) => Ok(Term::Slot(slot)),
            None => Err(node.error(unknown(
                "variable",
                word,
                self.visible.iter().map(|&(name, _)| name),
            ))),
        }
    }
}

impl Signatures {
    /// The symbol of `(symbol argument ...)`, and its arguments if they are the right number.
    fn resolve<'n>(&self, kind: &str, node: &'n Node<'n>) -> Result<(u32, &'n [Node<'n>])> {
        let (head, arguments) = node.form(&format!("a {kind} and its arguments in parentheses"))?;
        let symbol = self.names.resolve(kind, head, &node.list(kind)?[0])?;
        let arity = self.parameters[symbol as usize].len();
        if arguments.len() != arity {
            return Err(node.wrong_count(head, arity, arguments.len()));
        }
        Ok((symbol, arguments))
    }
}

impl Task {
    /// Reads `(predicate object ...)`.
    pub(super) fn read_fact(&self, node: &Node) -> Result<Fact> {
        let (predicate, arguments) = self.predicates.resolve("predicate", node)?;
        let kinds = self.predicates.parameters[predicate as usize].iter().copied();
        Ok(Fact { predicate, arguments: self.read_objects(arguments, kinds)? })
    }

    pub(super) fn read_objects(
        &self,
        nodes: &[Node],
        kinds: impl Iterator<Item = u32>,
    ) -> Result<Vec<Object>> {
        let read = |(node, kind): (&Node, u32)| {
            let object = self.objects.resolve("object", node.word("an object")?, node)?;
            self.check_type(object, kind, node).map(|()| object)
        };
        nodes.iter().zip(kinds).map(read).collect()
    }

    fn check_type(&self, object: Object, kind: u32, node: &Node) -> Result<()> {
        if self.has_type(object, kind) {
            return Ok(());
        }
        Err(node.error(format!(
            "`{}` is not of type `{}`",
            self.objects.name(object),
            self.type_names.name(kind)
        )))
    }
}
