//! Typed lists: types, objects, and the signatures of predicates and functions.

use super::syntax::Node;
use super::{Signatures, Task};
use crate::Result;

/// The type of whatever is given none. It is declared first.
const OBJECT: u32 = 0;

/// What follows a `-`: a name or an `(either ...)`.
#[derive(Clone)]
pub(super) struct TypeSpec<'n> {
    node: &'n Node<'n>,
    names: Vec<&'n str>,
}

/// Pairs each item of `a b - t c` with its type.
pub(super) fn typed_list<'n>(
    nodes: &'n [Node<'n>],
) -> Result<Vec<(&'n Node<'n>, Option<TypeSpec<'n>>)>> {
    let mut items: Vec<(&Node, Option<TypeSpec>)> = Vec::new();
    let mut first_untyped = 0;
    let mut nodes = nodes.iter();
    while let Some(node) = nodes.next() {
        let spec = match node.as_word().and_then(|word| word.strip_prefix('-')) {
            None => {
                items.push((node, None));
                continue;
            }
            Some("") => {
                type_spec(nodes.next().ok_or_else(|| node.error("expected a type after `-`"))?)?
            }
            Some(attached) => TypeSpec { node, names: vec![attached] },
        };
        items[first_untyped..].iter_mut().for_each(|item| item.1 = Some(spec.clone()));
        first_untyped = items.len();
    }
    Ok(items)
}

fn type_spec<'n>(node: &'n Node<'n>) -> Result<TypeSpec<'n>> {
    let names = match (node.as_word(), node.as_list()) {
        (Some(word), _) => vec![word],
        (_, Some([_, names @ ..])) if node.head() == Some("either") && !names.is_empty() => {
            names.iter().map(|name| name.word("a type")).collect::<Result<_>>()?
        }
        _ => return Err(node.expected("a type or `(either ...)`")),
    };
    Ok(TypeSpec { node, names })
}

/// A word that can name a type, an object, a predicate or an action.
pub(super) fn name<'n>(node: &Node<'n>, expected: &str) -> Result<&'n str> {
    let word = node.word(expected)?;
    if word.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) {
        return Err(node.error("this name is not text in UTF-8"));
    }
    if word.starts_with(['?', ':']) || word.contains(',') {
        Err(node.expected(expected))
    } else {
        Ok(word)
    }
}

pub(super) fn variable_name<'n>(node: &Node<'n>) -> Result<&'n str> {
    node.as_word()
        .filter(|word| word.len() > 1 && word.starts_with('?') && !word.contains(','))
        .ok_or_else(|| node.expected("a variable such as `?x`"))
}

impl Task {
    /// Reads the bodies of all `:types` sections, then those of `:constants` and `:objects`.
    pub(super) fn declare_objects<'n>(
        &mut self,
        types: impl Iterator<Item = &'n [Node<'n>]>,
        objects: impl Iterator<Item = &'n [Node<'n>]>,
    ) -> Result<()> {
        self.type_names.insert("object");
        let mut links = Vec::new();
        for section in types {
            for (node, spec) in typed_list(section)? {
                let child = self.type_names.insert(name(node, "a type")?);
                // Naming a type as a parent declares it, and a type may have several parents.
                for parent in spec.map(|spec| spec.names).unwrap_or_default() {
                    links.push((child, self.type_names.insert(parent)));
                }
            }
        }
        let mut parents = vec![vec![OBJECT]; self.type_names.len()];
        for (child, parent) in links {
            parents[child as usize].push(parent);
        }

        self.type_members = vec![Vec::new(); parents.len()];
        for section in objects {
            for (node, spec) in typed_list(section)? {
                let object = self.objects.insert(name(node, "an object's name")?);
                let mut kinds = self.named_types(spec.as_ref())?;
                while let Some(kind) = kinds.pop() {
                    let members = &mut self.type_members[kind as usize];
                    if let Err(position) = members.binary_search(&object) {
                        members.insert(position, object);
                        kinds.extend(&parents[kind as usize]);
                    }
                }
            }
        }
        Ok(())
    }

    fn named_types(&self, spec: Option<&TypeSpec>) -> Result<Vec<u32>> {
        let Some(spec) = spec else {
            return Ok(vec![OBJECT]);
        };
        spec.names.iter().map(|name| self.type_names.resolve("type", name, spec.node)).collect()
    }

    /// The number of a variable's type; an `(either ...)` gets one when it is first used.
    pub(super) fn resolve_type(&mut self, spec: Option<&TypeSpec>) -> Result<u32> {
        let kinds = self.named_types(spec)?;
        if let [kind] = kinds[..] {
            return Ok(kind);
        }
        let names: Vec<_> = kinds.iter().map(|&kind| self.type_names.name(kind)).collect();
        let union = self.type_names.insert(&format!("(either {})", names.join(" ")));
        if union as usize == self.type_members.len() {
            let mut members: Vec<_> =
                kinds.iter().flat_map(|&kind| self.members(kind)).copied().collect();
            members.sort_unstable();
            members.dedup();
            self.type_members.push(members);
        }
        Ok(union)
    }

    /// Reads the bodies of `:predicates` or `:functions` sections.
    pub(super) fn read_signatures<'n>(
        &mut self,
        sections: impl Iterator<Item = &'n [Node<'n>]>,
    ) -> Result<Signatures> {
        let mut signatures = Signatures::default();
        for section in sections {
            for (node, result) in typed_list(section)? {
                if let Some(result) = result.filter(|result| result.names != ["number"]) {
                    return Err(result.node.unsupported("object fluents"));
                }
                let expected = "a declaration such as `(on ?x ?y)`";
                let (_, parameters) = node.form(expected)?;
                let head = name(&node.list(expected)?[0], expected)?;
                let mut kinds = Vec::new();
                for (parameter, spec) in typed_list(parameters)? {
                    variable_name(parameter)?;
                    kinds.push(self.resolve_type(spec.as_ref())?);
                }
                match signatures.parameters.get(signatures.names.insert(head) as usize) {
                    None => signatures.parameters.push(kinds),
                    Some(earlier) if *earlier == kinds => {}
                    Some(_) => {
                        return Err(node
                            .error(format!("`{head}` is already declared with other parameters")));
                    }
                }
            }
        }
        Ok(signatures)
    }
}
