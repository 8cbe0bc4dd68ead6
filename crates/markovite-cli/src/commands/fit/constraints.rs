//! The options that forbid, fix or tie parameters.

use markovite::{FitOptions, Init, Structure};
use markovite_io::names::{did_you_mean, quoted};

use crate::failure::{Failure, Result, USAGE};

#[derive(clap::Args)]
pub struct ConstraintArgs {
    /// Which moves there are: left-to-right or banded, with a reach as in banded:2 [default: full]
    #[arg(long, value_name = "SHAPE", help_heading = "Constraints")]
    structure: Option<Structure>,
    /// Transitions or emission parameters that keep a value, as in S0:S1=0.05,means[S0]=0 or stay=0.999
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Constraints")]
    fix: Vec<String>,
    /// What shares a value: S0:S1,S1:S0; stay; shapes[S0],shapes[S1]; or variances, in all states
    #[arg(long, value_name = "NAMES", help_heading = "Constraints")]
    tie: Vec<String>,
}

impl ConstraintArgs {
    pub fn apply(&self, options: &mut FitOptions) -> Result<()> {
        let names = &match &options.init {
            Init::Model(model) => model.state_names().into_owned(),
            Init::Parts(_) => options.state_names.clone().unwrap_or_default(),
        };
        let state = |text: &str| {
            let numbered = || text.strip_prefix('S').unwrap_or(text).parse().ok();
            names.iter().position(|name| name == text).or_else(numbered).ok_or_else(|| {
                let hint = did_you_mean(text, names).unwrap_or_default();
                Failure::new(USAGE, format!("there is no state {}{hint}", quoted(text)))
            })
        };
        let misspelt = |text: &str, like: &str| {
            Failure::new(USAGE, format!("{} is not like {like}", quoted(text)))
        };
        let entry = |text: &str| {
            let (from, to) = text.split_once(':').ok_or_else(|| misspelt(text, "S0:S1"))?;
            Ok((state(from.trim())?, state(to.trim())?))
        };
        let constraints = &mut options.constraints;
        constraints.structure = self.structure.unwrap_or_default();
        for text in self.fix.iter().flat_map(|text| items(text)) {
            let parts = text
                .rsplit_once('=')
                .and_then(|(at, value)| Some((at, value.trim().parse().ok()?)));
            let (at, value) = parts.ok_or_else(|| misspelt(text, "S0:S1=0.05 or means[S0]=0"))?;
            match is_move(at) {
                _ if at == "stay" => constraints
                    .fixed
                    .extend((0..*options.states.end()).map(|state| ((state, state), value))),
                true => constraints.fixed.push((entry(at)?, value)),
                false => constraints.fixed_emission.push((at.into(), value)),
            }
        }
        for text in &self.tie {
            match &**text {
                "stay" => constraints.shared_stay = true,
                _ if items(text).any(is_move) => {
                    constraints.tied.push(items(text).map(entry).collect::<Result<_>>()?)
                }
                _ => constraints.tied_emission.push(items(text).map(String::from).collect()),
            }
        }
        Ok(())
    }
}

/// The parts of a list, whose commas inside brackets belong to a name.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth <= 0
    })
}

/// Whether `name` is of a transition, and not of an emission parameter.
fn is_move(name: &str) -> bool {
    name.split('[').next().is_some_and(|head| head.contains(':'))
}
