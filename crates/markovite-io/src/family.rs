//! Which emission family suits some data.

/// The name of the family that suits these rows of numbers, and a clause that says why.
pub fn suggest_family(values: &[f64], width: usize) -> (&'static str, &'static str) {
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    if present().any(|value| value < 0.0 || value != (value as u64) as f64) {
        return ("gaussian", "the values are not all counts");
    }
    if width == 1 && are_codes(present()) {
        return ("categorical", "a few small numbers recur like codes");
    }
    let column =
        |first: usize| values[first..].iter().copied().step_by(width).filter(|x| !x.is_nan());
    match (0..width).all(|first| scatter_like_counts(column(first))) {
        true => ("poisson", "the values are counts"),
        false => ("gaussian", "the values are whole, but do not scatter as counts do"),
    }
}

/// Whether whole numbers name outcomes, as on a die: counts would thin out towards their largest.
fn are_codes(mut values: impl Iterator<Item = f64>) -> bool {
    let mut tally = [0usize; 13];
    if !values.all(|value| tally.get_mut(value as usize).map(|count| *count += 1).is_some()) {
        return false;
    }
    let total: usize = tally.iter().sum();
    let Some(largest) = tally.iter().rposition(|&count| count > 0) else { return false };
    let enough = if tally[0] == 0 { 5 } else { 20 };
    largest <= 1 || tally[largest] >= enough && 20 * tally[largest] >= total
}

/// For two Poisson counts of one rate, (a - b)² / (a + b) is about chi-squared with one degree of
/// freedom. Neighbours are mostly in one state, and quartiles disregard those that are not.
fn scatter_like_counts(column: impl Iterator<Item = f64> + Clone) -> bool {
    const QUARTILES: [f64; 2] = [0.1015, 1.323];
    const LATITUDE: f64 = 6.0;
    let pairs = column.clone().zip(column.skip(1)).take(100_000);
    let large = pairs.clone().filter(|(a, b)| a + b >= 10.0);
    let mut ratios: Vec<_> = large.map(|(a, b)| (a - b).powi(2) / (a + b)).collect();
    if 2 * ratios.len() <= pairs.count() {
        return true;
    }
    ratios.sort_unstable_by(f64::total_cmp);
    let quartile = |which: usize| ratios[ratios.len() * which / 4];
    quartile(1) < QUARTILES[0] * LATITUDE && quartile(3) > QUARTILES[1] / LATITUDE
}
