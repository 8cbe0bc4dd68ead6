//! A tagger's emissions. Rare words show what each class of spelling says of the tag, and that in
//! turn smooths each word's own counts.

use foldhash::HashMap;

use super::spelling::{UNKNOWN, Vocabulary};
use crate::fit::normalise;
use crate::kernel::transpose;
use crate::{Categorical, Data, Error, Result, UNLABELLED};

/// A word seen this often or less is like those never seen.
const RARE: f64 = 5.0;
/// The rare words that a class needs, to have a symbol.
const LEAST_MEMBERS: f64 = 2.5;
/// How many words the wider class is worth to a class, and how many tokens a class is to a word.
const WIDER_WEIGHT: f64 = 2.0;
const CLASS_WEIGHT: f64 = 0.2;
/// A tag never seen with a symbol, and this much less likely than its likeliest, is ruled out.
const NEGLIGIBLE: f64 = 1e-3;
const MOST_CELLS: usize = 1 << 27;

struct Class {
    name: String,
    wider: usize,
    /// The rare words in it.
    members: f64,
    /// Their tags, and then P(tag | class).
    tags: Vec<f64>,
    /// The words seen once of which it is the narrowest class: how often new words will land here.
    novelty: f64,
}

pub(super) fn estimate(
    data: &Data,
    labels: &[u32],
    words: &[String],
    tags: &[String],
) -> Result<Categorical> {
    let states = tags.len();
    if words.len() * states > MOST_CELLS {
        let (words, bytes) = (words.len(), 8 * words.len() * states);
        let cause = format!(
            "{words} words x {states} tags would need {} MB for each copy; the limit is {MOST_CELLS} cells",
            bytes >> 20
        );
        return Err(Error::invalid("tagger", cause));
    }
    let (mut counts, mut word) = (vec![0.0; words.len() * states], [0.0]);
    for sequence in 0..data.sequences() {
        for row in data.sequence(sequence).filter(|&row| labels[row] != UNLABELLED) {
            data.read_rows(row, &mut word);
            if !word[0].is_nan() {
                counts[word[0] as usize * states + labels[row] as usize] += data.weight(sequence);
            }
        }
    }
    // Classes name the typical tags of related words, which smoothing may change. So it runs twice.
    // The first time, a spare symbol lets a tag that has no words emit something.
    let padded = [&counts[..], &vec![1.0; states]].concat();
    let (mut names, mut family) = (Vec::new(), by_state(&padded, states)?);
    for _ in 0..2 {
        let joint;
        (names, joint) = smoothed(&counts, words, &Vocabulary::new(words, tags.into(), &family));
        family = by_state(&joint, states)?;
    }
    family.with_symbol_names([words, &names].concat())
}

/// P(symbol | state), from weights with a row for each symbol.
fn by_state(joint: &[f64], states: usize) -> Result<Categorical> {
    let mut probs = vec![0.0; joint.len()];
    transpose(joint, states, &mut probs);
    probs.chunks_exact_mut(joint.len() / states).for_each(|row| _ = normalise(row));
    Categorical::new(states, &probs)
}

/// The names of the classes, and the expected count of each tag with each word and then each class.
fn smoothed(counts: &[f64], words: &[String], vocabulary: &Vocabulary) -> (Vec<String>, Vec<f64>) {
    let states = counts.len() / words.len();
    let (mut classes, narrowest) = classify(counts, words, vocabulary);
    let mut joint = Vec::with_capacity(counts.len());
    for ((own, word), class) in counts.chunks_exact(states).zip(words).zip(narrowest) {
        let (class, total) = (&mut classes[class], own.iter().sum::<f64>());
        class.novelty += if total <= 1.0 { total } else { 0.0 };
        let mut row = class.tags.clone();
        if let Some(variant) = vocabulary.variant(word) {
            let mut other = counts[variant * states..][..states].to_vec();
            normalise(&mut other);
            row.iter_mut().zip(other).for_each(|(p, other)| *p += other);
            normalise(&mut row);
        }
        row.iter_mut().zip(own).for_each(|(p, count)| *p = count + CLASS_WEIGHT * *p);
        joint.extend(pruned(row, own, total.max(CLASS_WEIGHT)));
    }
    let (mut names, unseen) = (Vec::new(), vec![0.0; states]);
    for (at, class) in classes
        .into_iter()
        .enumerate()
        .filter(|(at, class)| *at == 0 || class.members >= LEAST_MEMBERS)
    {
        // The widest class allows every tag, so that every state can emit something.
        let kept = if at == 0 { class.tags.clone() } else { unseen.clone() };
        let row = pruned(class.tags, &kept, class.novelty + CLASS_WEIGHT);
        match vocabulary.own(&class.name) {
            Some(word) => joint[word * states..].iter_mut().zip(row).for_each(|(sum, p)| *sum += p),
            None => {
                names.push(class.name);
                joint.extend(row);
            }
        }
    }
    (names, joint)
}

/// `row` without what is negligible and not `seen`, scaled to sum to `total`.
fn pruned(mut row: Vec<f64>, seen: &[f64], total: f64) -> Vec<f64> {
    let least = NEGLIGIBLE * row.iter().copied().fold(0.0, f64::max);
    row.iter_mut()
        .zip(seen)
        .filter(|(p, seen)| **p < least && **seen == 0.0)
        .for_each(|(p, _)| *p = 0.0);
    normalise(&mut row);
    row.iter_mut().for_each(|p| *p *= total);
    row
}

/// Every class that a word is in, and each word's narrowest class that has enough members.
fn classify(counts: &[f64], words: &[String], vocabulary: &Vocabulary) -> (Vec<Class>, Vec<usize>) {
    let states = counts.len() / words.len();
    let empty =
        |name, wider| Class { name, wider, members: 0.0, tags: vec![0.0; states], novelty: 0.0 };
    let (mut classes, mut index) = (vec![empty(UNKNOWN.into(), 0)], HashMap::default());
    let mut narrowest = Vec::with_capacity(words.len());
    for (own, word) in counts.chunks_exact(states).zip(words) {
        let (total, mut at) = (own.iter().sum::<f64>(), 0);
        classes[0].tags.iter_mut().zip(own).for_each(|(sum, count)| *sum += count);
        for name in vocabulary.classes(word) {
            at = *index.entry(name).or_insert_with_key(|name: &String| {
                classes.push(empty(name.clone(), at));
                classes.len() - 1
            });
            if total > 0.0 && total <= RARE {
                classes[at].members += 1.0;
                classes[at].tags.iter_mut().zip(own).for_each(|(sum, count)| *sum += count / total);
            }
        }
        narrowest.push(at);
    }
    classes[0].tags.iter_mut().for_each(|count| *count += 1.0);
    normalise(&mut classes[0].tags);
    for at in 1..classes.len() {
        let (earlier, later) = classes.split_at_mut(at);
        let Class { tags, wider, .. } = &mut later[0];
        tags.iter_mut().zip(&earlier[*wider].tags).for_each(|(sum, p)| *sum += WIDER_WEIGHT * p);
        normalise(tags);
    }
    for at in &mut narrowest {
        while *at > 0 && classes[*at].members < LEAST_MEMBERS {
            *at = classes[*at].wider;
        }
    }
    (classes, narrowest)
}
