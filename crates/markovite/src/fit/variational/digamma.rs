/// The derivative of ln Γ, for `x` above 0: by its recurrence up to 10, then its asymptotic series.
pub(super) fn digamma(mut x: f64) -> f64 {
    let mut sum = 0.0;
    while x < 10.0 {
        (sum, x) = (sum - 1.0 / x, x + 1.0);
    }
    let terms =
        [-691.0 / 32760.0, 1.0 / 132.0, -1.0 / 240.0, 1.0 / 252.0, -1.0 / 120.0, 1.0 / 12.0];
    sum + x.ln() - 0.5 / x - terms.iter().fold(0.0, |series, term| (series + term) / (x * x))
}
