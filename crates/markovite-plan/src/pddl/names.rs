//! A table of names, numbered in order of declaration.

use rustc_hash::FxHashMap;

use super::syntax::Node;
use crate::Result;
use crate::error::unknown;

#[derive(Debug, Clone, Default)]
pub(crate) struct Names {
    names: Vec<String>,
    numbers: FxHashMap<String, u32>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, number: u32) -> &str {
        &self.names[number as usize]
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.numbers.get(name).copied()
    }

    /// The name's number, which is the next free one if the name is new.
    pub fn insert(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let number = self.names.len() as u32;
            self.names.push(name.to_owned());
            self.numbers.insert(name.to_owned(), number);
            number
        })
    }

    /// The number of `name`, or an error at `node` that suggests a near miss.
    pub fn resolve(&self, kind: &str, name: &str, node: &Node) -> Result<u32> {
        self.find(name)
            .ok_or_else(|| node.error(unknown(kind, name, self.names.iter().map(String::as_str))))
    }
}
