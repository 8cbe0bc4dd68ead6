//! Likelihoods as bare numbers, for a device that cannot call a [`crate::Source`].

/// The sums of an E-step are laid out as the source's own.
pub enum Formula<'a> {
    /// Each symbol's probability in each state, then a row of ones for a missing symbol.
    Table(&'a [f64]),
    /// States x columns rates.
    Poisson(&'a [f64]),
    /// peak - |whitening (x - mean)|², with the same share of each list for each state.
    Gaussian {
        means: &'a [f64],
        /// What the sums are deviations from.
        centres: &'a [f64],
        /// A diagonal or, if `full`, the rows of a lower triangle.
        whitening: Vec<f64>,
        full: bool,
        peaks: &'a [f64],
    },
}
