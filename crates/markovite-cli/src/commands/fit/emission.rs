//! The options that say what the states emit.

use std::num::NonZero;

use markovite::{CovarianceKind, EmissionSpec};

use crate::failure::{Failure, Result, USAGE};

#[derive(clap::Args)]
pub struct EmissionArgs {
    /// What the states emit: a family, or one for each column, as in step=gamma,angle=von-mises
    /// [default: what suits the data]
    #[arg(long, value_name = "FAMILY", value_parser = cause::<EmissionSpec>, long_help = help())]
    emission: Option<EmissionSpec>,
    /// The form of a Gaussian's spread: diagonal, full, spherical or tied [default: diagonal]
    #[arg(long, value_name = "FORM", value_parser = cause::<CovarianceKind>)]
    covariance: Option<CovarianceKind>,
    /// How many Gaussians each state of a mixture has [default: 2]
    #[arg(long, value_name = "M")]
    components: Option<NonZero<usize>>,
}

impl EmissionArgs {
    /// The families that were asked for, if any.
    pub fn spec(&self) -> Result<Option<EmissionSpec>> {
        let (form, components) =
            (self.covariance.map(CovarianceKind::name), self.components.map(NonZero::get));
        EmissionSpec::with_options(self.emission.clone(), form, components)
            .map_err(|error| Failure::new(USAGE, format!("--{error}")))
    }
}

/// Parses an option. The parser names the option, so only the cause of an error is kept.
fn cause<T: std::str::FromStr<Err = markovite::Error>>(
    text: &str,
) -> std::result::Result<T, String> {
    text.parse().map_err(|error| match error {
        markovite::Error::Invalid { place, cause }
            if ["emission", "covariance"].contains(&&*place) =>
        {
            cause
        }
        other => other.to_string(),
    })
}

fn help() -> String {
    let line = |family: &markovite::Listing| {
        let options: String =
            family.options().iter().map(|option| format!(" [:{option}=..]")).collect();
        format!("\n  {}{options}", family.name)
    };
    let families = markovite::families();
    let nameable = families
        .iter()
        .filter(|family| family.name != "product" && !family.name.starts_with("zero"));
    format!(
        "What the states emit [default: what suits the data]\n\n\
         One family for all columns, or one for each: step=gamma,angle=von-mises. Columns that share \
         a family are joined by +. Options follow colons: hits=binomial:trials=shots. For extra zeros, \
         put zero-inflated- before a family of counts or of positive numbers.\n{}",
        nameable.map(line).collect::<String>(),
    )
}
