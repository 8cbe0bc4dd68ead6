//! Tables with a row for each symbol: reading a row for each lane, and adding to it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x2, f64x4};

use super::transpose::{gather, in_quads, split_pairs, split_quads};
use super::{LANES, Lanes, Oct, Row, prefetch, with_simd};
use crate::with_few;

/// Up to this many entries, a masked sum for each beats adding lane by lane.
const SMALL_TABLE: usize = 24;
/// From this many entries on, a table is unlikely to stay in the second cache.
const LARGE_TABLE: usize = 1 << 16;

/// Fills `rows` with the row of `table` that each lane's key names. `table` has `count` rows.
#[inline(always)]
pub fn look_up<S: Simd>(table: &[f64], count: usize, keys: Lanes<S>, rows: &mut [Row]) {
    match count {
        2 => choose::<S, 2>(table, keys, rows),
        3 => choose::<S, 3>(table, keys, rows),
        4 => choose::<S, 4>(table, keys, rows),
        5 => choose::<S, 5>(table, keys, rows),
        _ => gather(keys.simd(), table, &(keys * rows.len() as f64).to_indices(), rows),
    }
}

/// Among so few rows, comparing keys beats reading from the addresses that they give.
#[inline(always)]
fn choose<S: Simd, const COUNT: usize>(table: &[f64], keys: Lanes<S>, rows: &mut [Row]) {
    let width = rows.len();
    let (mut chosen, mut options) = ([keys.eq(keys); COUNT], [&table[..width]; COUNT]);
    for index in 1..COUNT {
        chosen[index] = keys.eq(keys.same(index as f64));
        options[index] = &table[index * width..][..width];
    }
    for (column, row) in rows.iter_mut().enumerate() {
        let mut value = keys.same(options[0][column]);
        for index in 1..COUNT {
            value = chosen[index].select(keys.same(options[index][column]), value);
        }
        row.store(value);
    }
}

/// NaN names the last of `count` rows.
#[inline(always)]
fn keys<S: Simd>(simd: S, symbols: &Row, count: usize) -> Lanes<S> {
    let symbols = symbols.load(simd);
    symbols.eq(symbols).select(symbols, symbols.same((count - 1) as f64))
}

#[inline(always)]
fn prefetch_rows<S: Simd>(simd: S, table: &[f64], count: usize, width: usize, next: Option<&Row>) {
    if let Some(symbols) = next.filter(|_| table.len() >= LARGE_TABLE) {
        for start in &(keys(simd, symbols, count) * width as f64).to_indices() {
            for line in (0..width + 7).step_by(8) {
                prefetch(table.as_ptr().wrapping_add(start + line));
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// With up to eight rows, a column fits in a register, and one instruction picks from it.
    fn permute_rows(avx512: Avx512, table: &[f64], symbols: &[Row], out: &mut [Row]) {
        use std::arch::x86_64::{_mm512_castpd_si512, _mm512_permutexvar_pd};
        let width = out.len() / symbols.len();
        let count = table.len() / width;
        for column in 0..width {
            let entries: [f64; 8] =
                std::array::from_fn(|row| table[row.min(count - 1) * width + column]);
            let entries = Oct::load(avx512, &entries).0[0].into();
            for (step, symbols) in symbols.iter().enumerate() {
                let mut found = keys(avx512, symbols, count).to_integer_bits();
                for part in &mut found.0 {
                    *part = _mm512_permutexvar_pd(_mm512_castpd_si512((*part).into()), entries)
                        .simd_into(avx512);
                }
                out[step * width + column].store(found);
            }
        }
    }
);

/// [`look_up`] for each step of a block.
pub fn look_up_rows(level: Level, table: &[f64], symbols: &[Row], out: &mut [Row]) {
    let width = out.len() / symbols.len();
    let count = table.len() / width;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = level.as_avx512().filter(|_| count <= 8 && symbols.len() >= 8) {
        return permute_rows(avx512, table, symbols, out);
    }
    with_simd!(level, simd => with_few!(width => {
        for (step, rows) in out.chunks_exact_mut(width).enumerate() {
            prefetch_rows(simd, table, count, width, symbols.get(step + 1));
            look_up(table, count, keys(simd, &symbols[step], count), rows);
        }
    }));
}

/// Adds each lane of each step's `weights` to the row of `table` that its symbol names.
pub fn tally_rows(level: Level, symbols: &[Row], weights: &[Row], table: &mut [f64]) {
    let width = weights.len() / symbols.len();
    let count = table.len() / width;
    with_simd!(level, simd => {
        if table.len() <= SMALL_TABLE {
            for (at, total) in table.iter_mut().enumerate() {
                let key = Lanes::splat(simd, (at / width) as f64);
                let mut sum = key.same(0.0);
                for (symbols, weights) in symbols.iter().zip(weights.chunks_exact(width)) {
                    sum = sum + keys(simd, symbols, count).eq(key).keep(weights[at % width].load(simd));
                }
                *total += sum.sum();
            }
            return;
        }
        with_few!(width => for (step, rows) in weights.chunks_exact(width).enumerate() {
            prefetch_rows(simd, table, count, width, symbols.get(step + 1));
            let starts = (keys(simd, &symbols[step], count) * width as f64).to_indices();
            tally(simd, &starts, rows, table);
        })
    });
}

#[inline(always)]
fn tally<S: Simd>(simd: S, starts: &[usize; LANES], rows: &[Row], table: &mut [f64]) {
    let done = in_quads(simd, rows.len());
    let (pairs, rest) = rows[done..].as_chunks::<2>();
    for half in [0, 8] {
        for (quad, rows) in rows[..done].as_chunks::<4>().0.iter().enumerate() {
            for (start, &values) in starts[half..].iter().zip(&split_quads(simd, rows, half)) {
                let cells = &mut table[start + 4 * quad..][..4];
                (f64x4::from_slice(simd, cells) + values).store_slice(cells);
            }
        }
        for (pair, [first, second]) in pairs.iter().enumerate() {
            let (first, second) =
                (Oct::load(simd, &first.0[half..]), Oct::load(simd, &second.0[half..]));
            for (start, &values) in starts[half..].iter().zip(&split_pairs(first.0[0], second.0[0]))
            {
                let cells = &mut table[start + done + 2 * pair..][..2];
                (f64x2::from_slice(simd, cells) + values).store_slice(cells);
            }
        }
    }
    if let [last] = rest {
        for (start, value) in starts.iter().zip(&last.0) {
            table[start + rows.len() - 1] += value;
        }
    }
}
