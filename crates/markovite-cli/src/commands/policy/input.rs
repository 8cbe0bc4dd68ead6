//! Reading the model, and a policy or a plan for it.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use markovite_io::names::{did_you_mean, quoted};
use markovite_io::{Error, Place, ReadOptions, Table};
use markovite_mdp::{Limits, Loaded, Mdp, Objective};
use markovite_plan::{Source, Task};

use super::Args;
use crate::context::Context;
use crate::failure::{Failure, INPUT, Result};

pub struct Input {
    pub mdp: Mdp<'static>,
    pub objective: Objective,
    pub start: usize,
    task: Option<Task>,
}

pub struct GivenPolicy {
    /// With some action for the states that the file leaves out, which are never visited.
    pub completed: Vec<Option<u32>>,
    pub is_partial: bool,
}

impl Input {
    pub fn read(args: &Args, limits: &Limits, context: &Context) -> Result<Self> {
        let options = args.read.options(context);
        let Loaded { mdp, objective, task, notes } =
            markovite_mdp::load(&args.files, &args.goal, args.objective, options, limits)?;
        notes.iter().for_each(|note| context.note(note));
        let find = |name: &String| {
            let names = mdp.state_names();
            let missing = || Failure::new(INPUT, unknown("state", name, &names));
            names.iter().position(|state| state == name).ok_or_else(missing)
        };
        let start = args.start.as_ref().map_or(Ok(0), find)?;
        Ok(Self { mdp, objective, start, task })
    }

    pub fn is_task(&self) -> bool {
        self.task.is_some()
    }

    pub fn read_policy(&self, path: &Path, context: &Context) -> Result<GivenPolicy> {
        let expected_names = vec!["state".to_owned(), "action".to_owned()];
        let options = ReadOptions { expected_names, engine: context.engine, ..Default::default() };
        let table = Table::open(path, &options)?;
        let columns = [table.column("state")?, table.column("action")?];
        let (states, actions) = (table.labels(columns[0])?, table.labels(columns[1])?);
        let (mdp, names) = (&self.mdp, self.mdp.state_names());
        let numbers: HashMap<_, _> = names.iter().map(String::as_str).zip(0..).collect();
        let mut policy = vec![None; mdp.states()];
        for row in (0..states.codes.len()).filter(|&row| !actions.get(row).is_empty()) {
            let fault = |column: usize, cause| table.place(row, Some(columns[column])).error(cause);
            let (name, action) = (states.get(row), actions.get(row));
            let state: usize =
                *numbers.get(name).ok_or_else(|| fault(0, unknown("state", name, &names)))?;
            let choice = mdp.choices(state).find(|choice| mdp.action_name(choice.action) == action);
            if choice.is_none() && !mdp.is_goal(state) {
                let cause = format!("state {} has no action {}", quoted(name), quoted(action));
                return Err(fault(1, cause).into());
            }
            if std::mem::replace(&mut policy[state], choice.map(|choice| choice.action)).is_some() {
                return Err(fault(0, format!("state {} is listed twice", quoted(name))).into());
            }
        }
        mdp.visited(&policy, self.start)?;
        let first_action = |state| mdp.choices(state).next().map(|choice| choice.action);
        let completed: Vec<_> = (0..mdp.states()).map(|s| policy[s].or(first_action(s))).collect();
        Ok(GivenPolicy { is_partial: completed != policy, completed })
    }

    pub fn read_plan(&self, path: &Path) -> Result<Vec<u32>> {
        let names = self.mdp.action_names();
        let numbers: HashMap<_, _> = names.iter().map(String::as_str).zip(0..).collect();
        if let Some(task) = &self.task {
            // The grounder leaves out the actions that can never be taken.
            let number = |step| numbers.get(&*task.step_name(step)).copied().unwrap_or(u32::MAX);
            return Ok(task.parse_plan(&Source::read(path)?)?.iter().map(number).collect());
        }
        let file = path.display().to_string();
        let text = File::open(path).map(DecodeReaderBytes::new).and_then(io::read_to_string);
        let text = text.map_err(|error| Error::io(&file, error))?.replace("\r\n", "\n");
        let lines = (1..)
            .zip(text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim()));
        let number = |(line, name): (usize, &str)| {
            let missing = || Place::line(&file, line).error(unknown("action", name, &names));
            Ok(numbers.get(name).copied().ok_or_else(missing)?)
        };
        lines.filter(|(_, name)| !name.is_empty()).map(number).collect()
    }
}

fn unknown(kind: &str, name: &str, known: &[String]) -> String {
    let hint = did_you_mean(name, &known[..known.len().min(10_000)]).unwrap_or_default();
    format!("there is no {kind} {}{hint}", quoted(name))
}
