//! Plan files, and single facts as observations write them.

use super::syntax::Node;
use super::{Fact, Source, Step, Task};
use crate::{Error, Result};

impl Task {
    /// Reads one `(action argument ...)` after another. Step numbers such as `3:` and durations
    /// such as `[1]`, which other planners print, are passed over.
    pub fn parse_plan(&self, source: &Source) -> Result<Vec<Step>> {
        let is_decoration = |word: &str| {
            let number =
                word.strip_suffix(':').or_else(|| word.strip_prefix('[')?.strip_suffix(']'));
            number.is_some_and(|number| number.parse::<f64>().is_ok())
        };
        let nodes = source.nodes()?;
        nodes
            .iter()
            .filter(|node| !node.as_word().is_some_and(is_decoration))
            .map(|node| self.read_step(node))
            .collect()
    }

    /// The steps in the competition's format, one a line.
    pub fn plan_file(&self, steps: &[Step]) -> String {
        steps.iter().map(|step| self.step_name(step) + "\n").collect()
    }

    /// Reads one fact, such as `(on a b)`.
    pub fn parse_fact(&self, text: &str) -> Result<Fact> {
        let source = Source::new("", text);
        let fact = source.nodes().and_then(|nodes| match &nodes[..] {
            [node] => self.read_fact(node),
            _ => Err(Error::input("expected one fact, written as `(predicate object ...)`")),
        });
        fact.map_err(|error| match error {
            Error::Input { message, .. } => Error::input(format!("in {text:?}: {message}")),
            other => other,
        })
    }

    fn read_step(&self, node: &Node) -> Result<Step> {
        let (head, arguments) = node.form("a step such as `(stack a b)`")?;
        let schema = self.action_names.resolve("action", head, node)?;
        let parameters = &self.schemas[schema as usize].parameters;
        if arguments.len() != parameters.len() {
            return Err(node.wrong_count(head, parameters.len(), arguments.len()));
        }
        Ok(Step {
            schema,
            arguments: self
                .read_objects(arguments, parameters.iter().map(|parameter| parameter.kind))?,
        })
    }
}
