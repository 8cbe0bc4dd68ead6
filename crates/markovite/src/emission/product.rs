//! Several evidence variables a step, independent of one another given the state.

use std::ops::Range;

use super::catalogue::Blueprint;
use super::description::Fields;
use super::kind::Glimpse;
use super::{Description, Emission, Entry, Factor, Family, FamilyKind, Key, KeyForm, Recipe};
use crate::emission::Local;
use crate::fit::{Frozen, Points, Priors, Repair, Rules};
use crate::kernel::{Block, Buffer, Level, Row, RowRule, Source, Support, with_simd};
use crate::sample::Generator;
use crate::{Error, Result, Statistics};

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "product",
    keys: &[Key::new("parts", "A family for each run of columns", KeyForm::Parts)],
    options: &[],
    choose: |_| Err(Error::invalid("emission", "list a product's families, as in a=gamma,b=beta")),
    build: Product::build,
};

/// A family for each run of columns. The likelihood of a step is the product of theirs.
#[derive(Debug, Clone, PartialEq)]
pub struct Product {
    parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq)]
struct Part {
    emission: Emission,
    columns: Range<usize>,
    sums: Range<usize>,
}

impl Part {
    fn family(&self) -> &dyn Family {
        self.emission.family()
    }

    fn rules<'a>(&self, rules: &Rules<'a>) -> Rules<'a> {
        Rules { first_column: rules.first_column + self.columns.start, ..*rules }
    }

    /// Its own columns of a block of rows that are `width` wide.
    fn pick<'a>(
        &self,
        level: Level,
        rows: &[Row],
        width: usize,
        scratch: &'a mut Buffer,
    ) -> &'a [Row] {
        let own = scratch.take_rows(rows.len() / width * self.columns.len());
        with_simd!(level, simd => {
            for (own, all) in own.chunks_exact_mut(self.columns.len()).zip(rows.chunks_exact(width)) {
                for (own, row) in own.iter_mut().zip(&all[self.columns.clone()]) {
                    own.store(row.load(simd));
                }
            }
        });
        own
    }
}

impl Product {
    /// From families with the same number of states, which take the columns in order.
    pub fn new(families: Vec<Emission>) -> Result<Self> {
        let states = families.first().map(Emission::states);
        let states = states.ok_or_else(|| Error::invalid("parts", "there are none"))?;
        let (mut parts, mut width, mut sums) = (Vec::new(), 0, 0);
        for (index, emission) in families.into_iter().enumerate() {
            let cause = if emission.states() != states {
                format!("it has {} states, but the first has {states}", emission.states())
            } else if matches!(emission, Emission::Product(_)) {
                "it is a product itself; list its parts in its place".into()
            } else {
                let ends = (width + emission.width(), sums + emission.family().sums());
                parts.push(Part { emission, columns: width..ends.0, sums: sums..ends.1 });
                (width, sums) = ends;
                continue;
            };
            return Err(Error::invalid(format!("parts[{index}]"), cause));
        }
        Ok(Self { parts })
    }

    /// The families, in the order of their columns.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = &Emission> {
        self.parts.iter().map(|part| &part.emission)
    }

    fn build(fields: &mut Fields) -> Result<Emission> {
        let Some(Entry::Parts(parts)) = fields.take("parts") else {
            return Err(Fields::missing("parts"));
        };
        let (mut families, mut names) = (Vec::new(), Vec::new());
        for (index, part) in parts.into_iter().enumerate() {
            let (family, columns) = part.build(fields.states).map_err(|error| match error {
                Error::Invalid { place, cause } => {
                    Error::invalid(format!("parts[{index}].{place}"), cause)
                }
                other => other,
            })?;
            families.push(family);
            names.extend(columns);
        }
        if !names.is_empty() && names.len() < families.len() {
            return Err(Error::invalid("parts", "name the columns of every part, or of none"));
        }
        fields.columns = (!names.is_empty()).then(|| names.concat());
        Ok(Self::new(families)?.into())
    }

    pub(super) fn describe_parts(&self, columns: Option<&[String]>) -> Description {
        let own =
            |part: &Part| part.emission.describe(columns.map(|all| &all[part.columns.clone()]));
        let parts = Entry::Parts(self.parts.iter().map(own).collect());
        Description { family: BLUEPRINT.name.into(), entries: vec![("parts".into(), parts)] }
    }

    pub(super) fn blank(
        factors: &[Factor],
        glimpse: &Glimpse,
        states: usize,
        rules: &Rules,
    ) -> Result<Self> {
        let mut first_column = 0;
        let blank = |Factor { kind, width, symbols }: &Factor| {
            if *width == 0 || kind.width().is_some_and(|own| own != *width) {
                return Err(Error::invalid(
                    "family",
                    format!("{kind} cannot take {width} columns"),
                ));
            }
            let (own, rules) = (
                glimpse.part(first_column..first_column + width),
                Rules { first_column, ..*rules },
            );
            first_column += width;
            match (kind.blank_from(&own, states, &rules)?, symbols) {
                (Emission::Categorical(family), Some(names)) => {
                    Ok(family.with_symbol_names(names.clone())?.into())
                }
                (emission, _) => Ok(emission),
            }
        };
        Self::new(factors.iter().map(blank).collect::<Result<_>>()?)
    }

    /// The part that has `column`, and the column's place within it.
    pub(crate) fn locate(&self, column: usize) -> (&Emission, Range<usize>) {
        let part = &self.parts[self.parts.partition_point(|part| part.columns.end <= column)];
        (&part.emission, part.columns.clone())
    }

    /// See [`Emission::local`].
    pub(super) fn local_of(
        &self,
        part: usize,
        sums: &[f64],
        visits: &[f64],
        rules: &Rules,
    ) -> Result<(Local, Range<usize>)> {
        let part = &self.parts[part];
        let local = part.family().local(&sums[part.sums.clone()], visits, &part.rules(rules))?;
        Ok((local, part.columns.clone()))
    }

    fn map(&self, change: impl FnMut(&Part) -> Result<Emission>) -> Result<Emission> {
        Ok(Self::new(self.parts.iter().map(change).collect::<Result<_>>()?)?.into())
    }

    /// Where each part's coordinates are among all of them.
    fn coordinate_ranges(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        self.parts.iter().scan(Vec::new(), |all, part| {
            let first = all.len();
            part.family().coordinates(all);
            Some(first..all.len())
        })
    }
}

impl RowRule for Product {
    fn allows(&self, level: Level, observations: &[Row]) -> bool {
        let scratch = &mut Buffer::default();
        self.parts.iter().all(|part| {
            part.family()
                .support()
                .allows(level, part.pick(level, observations, self.width(), scratch))
        })
    }

    fn objection(&self, row: &[f64]) -> Option<(usize, String)> {
        self.parts.iter().find_map(|part| {
            let (column, cause) = part.family().support().objection(&row[part.columns.clone()])?;
            Some((part.columns.start + column, cause))
        })
    }
}

impl Source for Product {
    fn states(&self) -> usize {
        self.parts[0].emission.states()
    }

    fn width(&self) -> usize {
        self.parts[self.parts.len() - 1].columns.end
    }

    fn support(&self) -> Support<'_> {
        Support::Rows(self)
    }

    fn cost(&self) -> usize {
        self.parts.iter().map(|part| part.family().cost()).sum()
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        self.parts
            .iter()
            .map(|part| part.family().log_density(&row[part.columns.clone()], state))
            .sum()
    }

    fn logs(&self, level: Level, block: &mut Block) {
        let (size, scratch) = (block.likelihoods.len(), &mut Buffer::default());
        let mut terms = Buffer::of_rows(size + block.offsets.len());
        let (likelihoods, offsets) = terms.rows_mut().split_at_mut(size);
        // Each part's own outlier goes to the offset, so that it does not swamp the others.
        for (index, part) in self.parts.iter().enumerate() {
            let observations = part.pick(level, block.observations, self.width(), scratch);
            if index == 0 {
                let (likelihoods, offsets) = (&mut *block.likelihoods, &mut *block.offsets);
                part.family()
                    .relative_logs(level, &mut Block { observations, likelihoods, offsets });
                continue;
            }
            part.family().relative_logs(level, &mut Block { observations, likelihoods, offsets });
            add(level, likelihoods, block.likelihoods);
            add(level, offsets, block.offsets);
        }
    }

    /// Those of each part in turn.
    fn sums(&self) -> usize {
        self.parts[self.parts.len() - 1].sums.end
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let scratch = &mut Buffer::default();
        for part in &self.parts {
            let own = part.pick(level, observations, self.width(), scratch);
            part.family().accumulate(level, own, posteriors, &mut sums[part.sums.clone()]);
        }
    }
}

fn add(level: Level, terms: &[Row], sums: &mut [Row]) {
    with_simd!(level, simd => {
        for (sum, term) in sums.iter_mut().zip(terms) {
            sum.store(sum.load(simd) + term.load(simd));
        }
    });
}

impl Family for Product {
    fn describe(&self) -> Description {
        self.describe_parts(None)
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        let (part, columns) = self.locate(column);
        part.family().cdf(state, column - columns.start, value, &row[columns])
    }

    fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64 {
        let (part, columns) = self.locate(column);
        part.family().mean(state, column - columns.start, &row[columns])
    }

    fn gradient(&self, sums: &[f64], visits: &[f64]) -> Vec<f64> {
        self.parts
            .iter()
            .flat_map(|part| part.family().gradient(&sums[part.sums.clone()], visits))
            .collect()
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let (first, width, mut own) = (values.len(), self.width(), Vec::new());
        values.resize(first + states.len() * width, 0.0);
        for part in &self.parts {
            own.clear();
            part.family().sample(states, generator, &mut own);
            for (row, own) in
                values[first..].chunks_exact_mut(width).zip(own.chunks_exact(part.columns.len()))
            {
                row[part.columns.clone()].copy_from_slice(own);
            }
        }
    }

    fn parameters(&self) -> usize {
        self.parts().map(Emission::parameters).sum()
    }

    fn free_parameters(&self, frozen: Frozen) -> usize {
        self.parts.iter().map(|part| part.family().free_parameters(frozen)).sum()
    }

    fn kind(&self) -> FamilyKind {
        let factor = |part: &Emission| {
            let symbols = match part {
                Emission::Categorical(family) => family.symbol_names().map(<[_]>::to_vec),
                _ => None,
            };
            Factor { kind: part.kind(), width: part.width(), symbols }
        };
        FamilyKind::Product(self.parts().map(factor).collect())
    }

    fn check_priors(&self, priors: &Priors) -> Result<()> {
        self.parts.iter().try_for_each(|part| part.family().check_priors(priors))
    }

    fn recentred(&self, statistics: &Statistics, rules: &Rules) -> Option<Emission> {
        let mut own = Statistics { visits: statistics.visits.clone(), ..Statistics::default() };
        let better = |part: &Part| {
            own.emission = statistics.emission[part.sums.clone()].to_vec();
            part.family().recentred(&own, &part.rules(rules))
        };
        let better: Vec<_> = self.parts.iter().map(better).collect();
        better.iter().find(|part| part.is_some())?;
        let mut better = better.into_iter();
        self.map(|part| Ok(better.next().flatten().unwrap_or_else(|| part.emission.clone()))).ok()
    }

    fn maximise(
        &self,
        sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        self.map(|part| {
            let (before, own) = (repairs.len(), sums[part.sums.clone()].to_vec());
            let mut made: Vec<_> = Repair::idle_states(visits).collect();
            let next = part.family().maximise(own, visits, &part.rules(rules), &mut made)?;
            for mut repair in made {
                if let Repair::FlooredVariance { column, .. }
                | Repair::ConstantColumn { column }
                | Repair::DependentColumn { column } = &mut repair
                {
                    *column += part.columns.start;
                }
                if !repairs[..before].contains(&repair) {
                    repairs.push(repair);
                }
            }
            Ok(next)
        })
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        self.parts.iter().map(|part| part.family().log_prior(&part.rules(rules))).sum()
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        self.parts.iter().for_each(|part| part.family().coordinates(coordinates));
    }

    fn scale_coordinates(&self, scales: &mut [f64]) {
        for (part, range) in self.parts.iter().zip(self.coordinate_ranges()) {
            part.family().scale_coordinates(&mut scales[range]);
        }
    }

    fn at_coordinates(&self, coordinates: &[f64], rules: &Rules) -> Option<Emission> {
        let moved = |(part, range): (&Part, Range<usize>)| {
            part.family().at_coordinates(&coordinates[range], &part.rules(rules))
        };
        let parts = self.parts.iter().zip(self.coordinate_ranges()).map(moved);
        Self::new(parts.collect::<Option<_>>()?).ok().map(Emission::from)
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        self.map(|part| part.family().blend(recipes))
    }

    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Product(other) = other else { return f64::INFINITY };
        let between = |(ours, theirs): (&Part, &Part)| match ours.columns == theirs.columns {
            true => ours.family().distance(state, &theirs.emission, partner),
            false => f64::INFINITY,
        };
        self.parts.iter().zip(&other.parts).map(between).sum()
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        let mut keys = vec![Vec::new(); self.states()];
        for part in &self.parts {
            keys.iter_mut().zip(part.family().sort_keys()).for_each(|(key, more)| key.extend(more));
        }
        keys
    }

    fn points(&self, values: &[f64]) -> Points {
        let all = Glimpse { values: values.to_vec(), width: self.width() };
        let own = |part: &Part| part.family().points(&all.part(part.columns.clone()).values);
        Points::joined(self.parts.iter().map(own))
    }

    fn is_nominal(&self) -> bool {
        self.parts.iter().all(|part| part.family().is_nominal())
    }

    fn has_own_spread(&self) -> bool {
        self.parts.iter().any(|part| part.family().has_own_spread())
    }
}
