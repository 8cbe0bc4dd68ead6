//! Matching the names that people type, and quoting them in messages.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// `text` with its accents composed, so that it compares equal however it was stored.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// `name` without regard to letter case or to how its words are spaced.
pub fn folded(name: &str) -> String {
    let name = composed(name).to_lowercase().replace('_', " ");
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A note on the first two of `names` that differ only in letter case, in the width of their
/// letters, or in a stop or an invisible character at the end: one may be a slip for the other.
pub fn look_alikes(names: &[String]) -> Option<String> {
    // Many keys are quicker to look over than to compare.
    let all = |is_plain: fn(u8) -> bool| {
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && is_plain(byte);
        names.iter().all(|name| name.bytes().all(is_plain) && !name.ends_with('.'))
    };
    if all(|byte| !byte.is_ascii_uppercase()) || all(|byte| !byte.is_ascii_lowercase()) {
        return None;
    }
    let mut seen = std::collections::HashMap::new();
    // Single letters that differ in case, such as the alleles A and a, are meant to.
    names.iter().filter(|name| name.chars().nth(1).is_some()).find_map(|name| {
        let stem = name.trim_end_matches(|c: char| c == '.' || c.is_control());
        let key = match stem.is_ascii() {
            true => stem.to_ascii_lowercase(),
            false => stem.nfkc().flat_map(char::to_lowercase).collect(),
        };
        let earlier =
            seen.insert(key, name).filter(|earlier| composed(earlier) != composed(name))?;
        let (earlier, name) = (quoted(earlier), quoted(name));
        Some(format!("{earlier} and {name} are taken to differ; if they do not, spell them alike"))
    })
}

/// `text` in quotes, cut short if it is long, with control characters made visible.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of `names`, quoted.
pub fn listed<S: AsRef<str>>(names: &[S]) -> String {
    const MOST: usize = 12;
    let shown: Vec<_> = names.iter().take(MOST).map(|name| quoted(name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `; did you mean "x"?` for the one of `names` that is nearest to `typed`, if any is near.
pub fn did_you_mean<S: AsRef<str>>(typed: &str, names: &[S]) -> Option<String> {
    let short = |name: &str| folded(&name.chars().take(100).collect::<String>());
    let typed = short(typed);
    let likeness = |name: &str| {
        let name = short(name);
        let (shorter, longer) = (name.len().min(typed.len()), name.len().max(typed.len()));
        let stem = shorter >= 3 && (name.starts_with(&typed) || typed.starts_with(&name));
        let floor = if stem { 0.6 + 0.1 * shorter as f64 / longer as f64 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&name, &typed).max(floor)
    };
    let scored = names.iter().map(|name| (likeness(name.as_ref()), name.as_ref()));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.5).then(|| format!("; did you mean {}?", quoted(name)))
}
