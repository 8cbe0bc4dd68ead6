//! Reporting several states as one.

use std::collections::HashMap;

use markovite::Hmm;

#[derive(clap::Args)]
pub struct MergeArgs {
    /// Report states whose names agree up to a colon as one: island:A and island:C as island
    #[arg(long)]
    pub merge: bool,
}

impl MergeArgs {
    /// The names to report, and for each of the model's states, its index among those if they differ.
    pub fn states(&self, model: &Hmm) -> (Vec<String>, Option<Vec<usize>>) {
        let own = model.state_names();
        if !self.merge {
            return (own.into_owned(), None);
        }
        let (mut names, mut places) = (Vec::new(), HashMap::new());
        let heads = own.iter().map(|name| name.split_once(':').map_or(&**name, |(head, _)| head));
        let groups = heads.map(|head| {
            *places.entry(head).or_insert_with(|| {
                names.push(head.to_owned());
                names.len() - 1
            })
        });
        let groups = groups.collect();
        (names, Some(groups))
    }
}
