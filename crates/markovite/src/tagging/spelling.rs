//! What a word's spelling says of it. Nothing here knows a language.

use foldhash::HashMap;

use crate::stepwise::first_largest;
use crate::{Categorical, Emission, Hmm};

/// The symbol that makes a model take words that it lacks.
pub(super) const UNKNOWN: &str = "<unknown>";
const LONGEST_ENDING: usize = 5;
/// Where the word is known in another case, its ending adds little.
const LONGEST_ENDING_OF_KNOWN: usize = 2;
const SHORTEST_STEM: usize = 4;

/// Finds the symbol that stands for any word, in a categorical model that has the symbol
/// `<unknown>`: the word's own, or else that of the narrowest class of its spelling.
///
/// | class | words |
/// |---|---|
/// | `<unknown>` | any |
/// | `<unknown Xx>` | of this shape: `x`, `Xx`, `XX` or `.`, with `0` for digits, `-` for a hyphen, `/` for one of `/@:_` |
/// | `<unknown x -ing>` | and with this ending |
/// | `<unknown x -ing after VERB>` | and the rest is a known word, most typical of this state |
/// | `<unknown Xx like NOUN>`, `<unknown Xx like NOUN -s>` | known in another case, as most typical of this state |
#[derive(Debug, Clone)]
pub struct Vocabulary {
    index: HashMap<String, usize>,
    /// For each symbol, the state in which it is likeliest.
    typical: Vec<usize>,
    states: Vec<String>,
}

impl Vocabulary {
    /// That of `model`, if it takes words that it lacks.
    pub fn of(model: &Hmm) -> Option<Self> {
        let Emission::Categorical(family) = model.emission() else { return None };
        let names = family.symbol_names().filter(|names| Self::is_open(names))?;
        Some(Self::new(names, model.emitter_names(), family))
    }

    /// Whether a model with these symbols takes words that it lacks.
    pub fn is_open(symbols: &[String]) -> bool {
        symbols.iter().any(|name| name == UNKNOWN)
    }

    /// `names` are those of the first symbols of `family`.
    pub(super) fn new(names: &[String], states: Vec<String>, family: &Categorical) -> Self {
        let likeliest = |symbol| {
            first_largest(family.of_symbol(symbol as f64).into_iter().flatten().copied()).0
        };
        let typical = (0..names.len()).map(likeliest).collect();
        Self { index: names.iter().cloned().zip(0..).collect(), typical, states }
    }

    /// The index of the symbol that stands for `word`.
    pub fn find(&self, word: &str) -> usize {
        let class = || self.classes(word).iter().rev().find_map(|class| self.own(class));
        self.own(word).or_else(class).or_else(|| self.own(UNKNOWN)).unwrap_or(0)
    }

    pub(super) fn own(&self, word: &str) -> Option<usize> {
        self.index.get(word).copied()
    }

    /// The same word in another case, if that is known.
    pub(super) fn variant(&self, word: &str) -> Option<usize> {
        let lower = word.to_lowercase();
        let (first, rest) = lower.split_at(lower.chars().next().map_or(0, char::len_utf8));
        let others = [lower.clone(), first.to_uppercase() + rest, word.to_uppercase()];
        others.iter().filter(|other| *other != word).find_map(|other| self.own(other))
    }

    /// The classes of `word` below [`UNKNOWN`], each narrower than the last.
    pub(super) fn classes(&self, word: &str) -> Vec<String> {
        let (lower, mut head) = (word.to_lowercase(), format!("<unknown {}", shape(word)));
        let (mut classes, variant) = (vec![format!("{head}>")], self.variant(word));
        if let Some(variant) = variant {
            head += &format!(" like {}", self.states[self.typical[variant]]);
            classes.push(format!("{head}>"));
        }
        let longest = if variant.is_some() { LONGEST_ENDING_OF_KNOWN } else { LONGEST_ENDING };
        for (stem, ending) in
            lower.char_indices().rev().take(longest).map(|(at, _)| lower.split_at(at))
        {
            classes.push(format!("{head} -{ending}>"));
            let may_be_stem = variant.is_none() && stem.chars().nth(SHORTEST_STEM - 1).is_some();
            if let Some(stem) = may_be_stem.then(|| self.own(stem)).flatten() {
                classes
                    .push(format!("{head} -{ending} after {}>", self.states[self.typical[stem]]));
                break;
            }
        }
        classes
    }
}

fn shape(word: &str) -> String {
    let letters = || word.chars().filter(|c| c.is_alphabetic());
    let digits = if word.chars().any(char::is_numeric) { "0" } else { "" };
    let case = match letters().next() {
        None if digits.is_empty() => return ".".into(),
        None => "",
        Some(first) if !first.is_uppercase() => "x",
        Some(_) if letters().count() > 1 && letters().all(char::is_uppercase) => "XX",
        Some(_) => "Xx",
    };
    let joint = match word {
        _ if word.contains(['/', '@', ':', '_']) => "/",
        _ if word.contains('-') => "-",
        _ => "",
    };
    [case, digits, joint].concat()
}
