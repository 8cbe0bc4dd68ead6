//! A colour for each state, told apart by colour-blind readers too.

/// Okabe and Ito's colours.
const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000"];
pub(super) const GREY: &str = "#bbbbbb";

/// States in groups that share a colour. Where colours run out, the rarest states share grey.
pub(super) struct Palette {
    /// The group of each state.
    pub group_of: Vec<usize>,
    /// The name and the colour of each group.
    pub groups: Vec<(String, &'static str)>,
    /// The states that have a colour to themselves, in the order of their groups.
    pub own: Vec<usize>,
}

impl Palette {
    /// `shares` says how common each state is; without them, the first states get the colours.
    pub fn new(names: &[String], shares: &[f64]) -> Self {
        let share = |state: usize| shares.get(state).copied().unwrap_or(0.0);
        let mut own: Vec<_> = (0..names.len()).collect();
        own.sort_by(|&a, &b| share(b).total_cmp(&share(a)));
        own.truncate(COLOURS.len());
        own.sort_unstable();
        let mut groups: Vec<_> =
            own.iter().map(|&state| names[state].clone()).zip(COLOURS).collect();
        if names.len() > own.len() {
            groups.push((format!("{} more", names.len() - own.len()), GREY));
        }
        let group_of =
            (0..names.len()).map(|state| own.binary_search(&state).unwrap_or(own.len())).collect();
        Self { group_of, groups, own }
    }

    pub fn colour(&self, state: usize) -> &'static str {
        self.groups[self.group_of[state]].1
    }

    /// A value for each state, summed within each group.
    pub fn pool(&self, by_state: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.groups.len()];
        self.group_of.iter().zip(by_state).for_each(|(&group, value)| sums[group] += value);
        sums
    }
}
