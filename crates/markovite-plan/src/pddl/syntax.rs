//! Source text, and its reading as words and parenthesised lists.

use std::path::Path;

use crate::{Error, Place, Result};

/// Everything that walks a formula recurses, so depth is bounded here, once.
const MAX_DEPTH: usize = 200;

/// A named text: a domain, a problem, both, or a plan.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    /// In lower case, since PDDL ignores case.
    text: String,
}

impl Source {
    /// Wraps `text`; errors will call it `name`.
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self { name: name.into(), text: text.to_lowercase() }
    }

    /// Decodes UTF-8, or UTF-16 with a byte-order mark.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self::new(name, &encoding_rs::UTF_8.decode(bytes).0)
    }

    /// Reads a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        match std::fs::read(path) {
            Ok(bytes) => Ok(Self::from_bytes(name, &bytes)),
            Err(cause) => Err(Error::input(format!("cannot read {name}: {cause}"))),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    fn error(&self, offset: usize, message: impl Into<String>) -> Error {
        let before = self.text[..offset].replace("\r\n", "\n");
        let mut lines = before.split(['\n', '\r']);
        let place = Place {
            file: self.name.clone(),
            line: lines.clone().count(),
            column: lines.next_back().map_or(0, |line| line.chars().count()) + 1,
        };
        Error::Input { place: Some(place), message: message.into() }
    }

    /// The top-level words and lists.
    pub(crate) fn nodes(&self) -> Result<Vec<Node<'_>>> {
        let mut nodes: Vec<Node> = Vec::new();
        // For each open list: where it starts in the text, and where its items start in `nodes`.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut offset = 0;
        while let Some(first) = self.text[offset..].chars().next() {
            let rest = &self.text[offset..];
            let mut length = first.len_utf8();
            match first {
                ';' => length = rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '(' if open.len() == MAX_DEPTH => {
                    return Err(self.error(
                        offset,
                        format!("parentheses are nested more than {MAX_DEPTH} deep"),
                    ));
                }
                '(' => open.push((offset, nodes.len())),
                ')' => {
                    let Some((start, first_item)) = open.pop() else {
                        // The `)` too many is most likely where a section first fell out of its `define`.
                        return Err(match nodes.iter().find(|node| is_keyword(node.head())) {
                            Some(section) => {
                                section.error("there is a `)` too many before this section")
                            }
                            None => self.error(offset, "this `)` closes nothing"),
                        });
                    };
                    let shape = Shape::List(nodes.split_off(first_item));
                    nodes.push(Node { source: self, offset: start, shape });
                }
                _ if is_blank(first) => {}
                _ => {
                    let tail = &rest[length..];
                    length += tail
                        .find(|c| matches!(c, '(' | ')' | ';' | '?') || is_blank(c))
                        .unwrap_or(tail.len());
                    nodes.push(Node { source: self, offset, shape: Shape::Word(&rest[..length]) });
                }
            }
            offset += length;
        }
        match open.last() {
            Some(&(start, first_item)) => {
                let culprit =
                    nodes[first_item..].iter().find_map(Node::swallows_a_section).unwrap_or(start);
                Err(self.error(culprit, "this `(` is never closed"))
            }
            None => Ok(nodes),
        }
    }
}

/// Besides white space: a byte-order mark left by joining files, and DOS's end-of-file mark.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}')
}

fn is_keyword(word: Option<&str>) -> bool {
    word.is_some_and(|word| word.starts_with(':'))
}

/// A word or a list, which knows where it stands.
pub(crate) struct Node<'a> {
    source: &'a Source,
    offset: usize,
    shape: Shape<'a>,
}

enum Shape<'a> {
    Word(&'a str),
    List(Vec<Node<'a>>),
}

impl<'a> Node<'a> {
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.source.error(self.offset, message)
    }

    pub fn unsupported(&self, feature: &str) -> Error {
        self.error(format!("{feature} are not supported"))
    }

    pub fn as_word(&self) -> Option<&'a str> {
        match self.shape {
            Shape::Word(word) => Some(word),
            Shape::List(_) => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node<'a>]> {
        match &self.shape {
            Shape::Word(_) => None,
            Shape::List(items) => Some(items),
        }
    }

    /// The first word of a list.
    pub fn head(&self) -> Option<&'a str> {
        self.as_list()?.first()?.as_word()
    }

    pub fn word(&self, expected: &str) -> Result<&'a str> {
        self.as_word().ok_or_else(|| self.expected(expected))
    }

    pub fn list(&self, expected: &str) -> Result<&[Node<'a>]> {
        self.as_list().ok_or_else(|| self.expected(expected))
    }

    /// Splits `(head item ...)`.
    pub fn form(&self, expected: &str) -> Result<(&'a str, &[Node<'a>])> {
        let head = self.head().ok_or_else(|| self.expected(expected))?;
        Ok((head, &self.list(expected)?[1..]))
    }

    /// The items after the head, which must be exactly `N`.
    pub fn operands<const N: usize>(&self) -> Result<&[Node<'a>; N]> {
        let (head, items) = self.form("a list")?;
        items.try_into().map_err(|_| self.wrong_count(head, N, items.len()))
    }

    pub fn wrong_count(&self, head: &str, expected: usize, found: usize) -> Error {
        let plural = if expected == 1 { "" } else { "s" };
        self.error(format!("`{head}` takes {expected} argument{plural}, but has {found}"))
    }

    pub fn expected(&self, expected: &str) -> Error {
        let shown =
            |word: &str| word.chars().take(40).flat_map(char::escape_debug).collect::<String>();
        let found = match (self.as_word(), self.head()) {
            (Some(word), _) => format!("`{}`", shown(word)),
            (_, Some(head)) => format!("`({} ...)`", shown(head)),
            _ => "a list that starts with no name".to_owned(),
        };
        self.error(format!("expected {expected}, found {found}"))
    }

    /// A decimal number, or a fraction such as `2/5`.
    pub fn as_number(&self) -> Option<f64> {
        let word = self.as_word()?;
        let (numerator, denominator) = word.split_once('/').unwrap_or((word, "1"));
        Some(numerator.parse::<f64>().ok()? / denominator.parse::<f64>().ok()?)
            .filter(|value| value.is_finite())
    }

    /// A missing `)` shows only at the end of the file. The list that lacks it is most likely
    /// the innermost one that has taken in a later section or keyword.
    fn swallows_a_section(&self) -> Option<usize> {
        let items = self.as_list()?;

        let takes_keywords =
            matches!(self.head(), Some(":action" | ":requirements" | ":durative-action"));
        let swallows = self.head() != Some("define")
            && items.iter().skip(1).any(|item| {
                is_keyword(item.head()) || (!takes_keywords && is_keyword(item.as_word()))
            });
        items.iter().find_map(Self::swallows_a_section).or(swallows.then_some(self.offset))
    }
}
