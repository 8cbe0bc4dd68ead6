//! The distribution function of counts whose mean changes at every step, summed term by term.

use crate::emission::Successive;
use crate::kernel::{LANES, Lanes, Level, Row, with_simd};

/// Beyond this count, a continued fraction is quicker.
const MOST_TERMS: f64 = 1024.0;

/// For each of up to sixteen `counts`, P(less than it) and P(at most it) under its law. NaN where the
/// count is too large for this, or P(0) too small.
pub(super) fn levels(level: Level, counts: &Row, laws: &[Successive; LANES]) -> [Row; 2] {
    let field = |of: fn(&Successive) -> f64| Row(laws.each_ref().map(of));
    let (firsts, growths, extras) =
        (field(|law| law.first), field(|law| law.growth), field(|law| law.extra_zeros));
    let mut found = [Row::ZERO; 2];
    with_simd!(level, simd => {
        let [counts, first, growth, extra] = [counts.load(simd), firsts.load(simd), growths.load(simd), extras.load(simd)];
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        // As the growth vanishes, the law becomes Poisson's.
        let stretch = (growth / (one - growth)).ln_1p() / growth;
        let log = zero - first * growth.gt(zero.same(1e-100)).select(stretch, one);
        let known = log.gt(zero.same(-700.0)) & zero.same(MOST_TERMS).gt(counts) & zero.same(0.999).gt(growth);
        let (counts, mut term, mut below) = (known.keep(counts), known.keep(log).exp(), zero);
        for k in (0..counts.largest() as u32).map(f64::from) {
            let goes_on = counts.gt(zero.same(k));
            below = below + goes_on.keep(term);
            let next = term * (growth.mul_add(zero.same(k), first) * (k + 1.0).recip());
            term = goes_on.select(next.max(zero.same(1e-305)), term);
        }
        let (rest, unknown) = (one - extra, zero.same(f64::NAN));
        found[0].store(known.select(below.mul_add(rest, counts.gt(zero).keep(extra)), unknown));
        found[1].store(known.select((below + term).mul_add(rest, extra), unknown));
    });
    found
}
