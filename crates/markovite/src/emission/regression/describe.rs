//! A regression as named arrays.

use super::{Regression, RegressionKind};
use crate::emission::catalogue::Blueprint;
use crate::emission::description::Fields;
use crate::emission::spec::{Options, names};
use crate::emission::{Description, Emission, FamilyKind, Key, KeyForm, Range};
use crate::kernel::Source;
use crate::{Error, Result};

const INTERCEPTS: Key = Key::table("intercepts", "Intercepts", Range::Real);
const SLOPES: Key = Key::table("slopes", "Slopes", Range::Real);
const USUAL: Key = Key::optional("usual", "Usual values of the later columns", KeyForm::Settings);

pub(in crate::emission) const GAUSSIAN: Blueprint = Blueprint {
    name: "gaussian-regression",
    keys: &[
        Key::COLUMNS,
        Key::optional("lags", "How many of the slopes are on earlier values", KeyForm::Setting),
        USUAL,
        INTERCEPTS,
        SLOPES,
        Key::table("variances", "Variances", Range::Positive),
    ],
    options: &["covariates", "lags"],
    choose: |options| choose(false, options),
    build: |fields| build(false, fields),
};

pub(in crate::emission) const POISSON: Blueprint = Blueprint {
    name: "poisson-regression",
    keys: &[Key::COLUMNS, Key::GIVEN, USUAL, INTERCEPTS, SLOPES],
    options: &["exposure", "covariates"],
    choose: |options| choose(true, options),
    build: |fields| build(true, fields),
};

fn choose(counts: bool, options: &Options) -> Result<FamilyKind> {
    if options.get("exposure").is_some_and(|text| text.parse::<f64>().is_ok()) {
        return Err(Error::invalid("exposure", "beside covariates, it must be a column"));
    }
    let covariates = options.get("covariates").map_or(Ok(Vec::new()), names)?.len();
    let (exposure, lags) = (options.get("exposure").is_some(), options.count("lags")?.unwrap_or(0));
    Ok(FamilyKind::Regression(RegressionKind { counts, exposure, covariates, lags }.check()?))
}

fn build(counts: bool, fields: &mut Fields) -> Result<Emission> {
    let (states, lags) = (fields.states(), fields.count("lags")?.unwrap_or(0) as usize);
    let intercepts = fields.matrix("intercepts", states, Some(1))?;
    let slopes = fields.matrix("slopes", states, None)?;
    let each = slopes.len() / states.max(1);
    let too_few =
        || Error::invalid("slopes", format!("each state needs one for each of {lags} lags"));
    let covariates = each.checked_sub(lags).ok_or_else(too_few)?;
    let kind = RegressionKind { counts, exposure: fields.is_given("exposure")?, covariates, lags }
        .check()?;
    let variances =
        if counts { Vec::new() } else { fields.matrix("variances", states, Some(1))? };
    let usual = match fields.array("usual")? {
        Some(array) => array.shaped("usual", &[&[kind.width() - 1]])?,
        None => (1..kind.width()).map(|column| f64::from(kind.exposure && column == 1)).collect(),
    };
    let rows = intercepts.iter().zip(slopes.chunks_exact(each));
    let coefficients = rows.flat_map(|(intercept, slopes)| [intercept].into_iter().chain(slopes));
    Ok(Regression::new(kind, coefficients.copied().collect(), variances, usual)?.into())
}

impl Regression {
    pub(super) fn description(&self) -> Description {
        let (kind, states) = (self.kind, self.states());
        let mut description =
            Description::new(kind.name()).with_given(kind.exposure.then_some("exposure"));
        if kind.lags > 0 {
            description = description.with("lags", &[], [kind.lags as f64]);
        }
        let rows = self.coefficients.chunks_exact(kind.features());
        let slopes: Vec<_> = rows.clone().flat_map(|row| &row[1..]).copied().collect();
        let description = description
            .with("usual", &[self.usual.len()], &*self.usual)
            .with("intercepts", &[states], rows.map(|row| row[0]).collect::<Vec<_>>())
            .with("slopes", &[states, kind.features() - 1], slopes);
        if kind.counts {
            description
        } else {
            description.with("variances", &[states], self.variances())
        }
    }
}
