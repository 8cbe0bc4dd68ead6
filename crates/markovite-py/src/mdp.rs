//! Markov decision processes. A policy crosses as integers, with -1 where the process ends.

use std::path::PathBuf;

use markovite::Engine;
use markovite_io::ReadOptions;
use markovite_mdp::{Arrays, Error, Loaded, Mdp, Options, PlanOutcome, Transition};
use markovite_plan::GaveUp;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use crate::error::{file_exception, invalid};
use crate::limits::Watch;
use crate::query::engine;
use crate::{Object, plan};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

fn exception(error: Error) -> PyErr {
    match error {
        Error::TooLarge { .. }
        | Error::GaveUp(GaveUp::Memory(_))
        | Error::Task(markovite_plan::Error::GaveUp(GaveUp::Memory(_))) => {
            PyMemoryError::new_err(error.to_string())
        }
        Error::GaveUp(cause) => plan::exception(cause.into()),
        Error::Task(cause) => plan::exception(cause),
        Error::Table(cause) => file_exception(cause),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Visits the keys and values of a mapping, or the places and items of a list.
fn for_each_item<'py>(
    parts: &Object<'py>,
    mut visit: impl FnMut(&Object<'py>, &Object<'py>) -> PyResult<()>,
) -> PyResult<()> {
    let Ok(mapping) = parts.cast::<PyMapping>() else {
        let number = |at: usize| at.into_bound_py_any(parts.py());
        return parts
            .try_iter()?
            .enumerate()
            .try_for_each(|(at, item)| visit(&number(at)?, &item?));
    };
    mapping.keys()?.iter().zip(mapping.values()?).try_for_each(|(key, value)| visit(&key, &value))
}

/// Adds the outcomes of one action, or says what is wrong with them.
fn read_outcomes(
    [state, action, outcomes]: [&Object<'_>; 3],
    sign: f64,
    transitions: &mut Vec<Transition>,
) -> Result<(), String> {
    let whole = |name: &str, value: f64| match f64::from(value as u32) == value {
        true => Ok(value as u32),
        false => Err(format!("{name} {value} is not a whole number from 0")),
    };
    let key = |name: &str, key: &Object<'_>| {
        whole(name, key.extract().map_err(|_| format!("the {name} is not a number"))?)
    };
    let malformed = || {
        format!(
            "expected a list of (probability, next state, reward, terminated), found {outcomes:?}"
        )
    };
    let (state, action, before) = (key("state", state)?, key("action", action)?, transitions.len());
    for outcome in outcomes.try_iter().map_err(|_| malformed())? {
        let fields = outcome.and_then(|outcome| outcome.extract::<[f64; 4]>());
        let [probability, next, reward, ends] = fields.map_err(|_| malformed())?;
        let (next, reward, ends) = (whole("successor", next)?, sign * reward, ends != 0.0);
        transitions.push(Transition { state, action, next, probability, reward, ends });
    }
    if transitions.len() > before { Ok(()) } else { Err(malformed()) }
}

/// A model that Rust owns.
#[pyclass(frozen, module = "markovite._native")]
pub struct DecisionProcess(Mdp<'static>);

#[pymethods]
impl DecisionProcess {
    /// From Gymnasium's `P`, with each reward multiplied by `sign`.
    #[new]
    fn new(states: &Bound<'_, PyAny>, sign: f64, goals: Vec<usize>) -> PyResult<Self> {
        let mut transitions = Vec::new();
        for_each_item(states, |state, actions| {
            for_each_item(actions, |action, outcomes| {
                read_outcomes([state, action, outcomes], sign, &mut transitions)
                    .map_err(|cause| invalid(&format!("P[{state:?}][{action:?}]"), cause))
            })
        })?;
        Mdp::from_transitions(states.len()?, transitions, &goals, None).map(Self).map_err(exception)
    }

    fn states(&self) -> usize {
        self.0.states()
    }

    fn goals(&self) -> Vec<usize> {
        (0..self.0.states()).filter(|&state| self.0.is_goal(state)).collect()
    }

    fn state_names(&self) -> Vec<String> {
        self.0.state_names()
    }

    fn action_names(&self) -> Vec<String> {
        self.0.action_names()
    }
}

/// The model in the files, its objective, and notes on how it was read.
#[pyfunction]
pub fn load_process(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    goals: Vec<String>,
    objective: Option<&str>,
    seconds: Option<f64>,
    mebibytes: Option<f64>,
) -> PyResult<(DecisionProcess, &'static str, Vec<String>)> {
    let objective = objective.map(str::parse).transpose().map_err(exception)?;
    let watch = Watch::new(seconds, mebibytes)?;
    let read = ReadOptions::default();
    let Loaded { mdp, objective, notes, .. } = py
        .detach(|| markovite_mdp::load(&paths, &goals, objective, read, &watch.limits))
        .map_err(|error| watch.raise(exception(error)))?;
    Ok((DecisionProcess(mdp), objective.name(), notes))
}

/// A model as Python holds it.
#[derive(FromPyObject)]
pub enum Process<'py> {
    Owned(Bound<'py, DecisionProcess>),
    /// The fields of [`Arrays`].
    Rows(
        usize,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
        PyReadonlyArray1<'py, f64>,
        PyReadonlyArray1<'py, usize>,
    ),
}

impl Process<'_> {
    /// Runs `work` on the model, with the interpreter released.
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        engine: Engine,
        work: impl FnOnce(&Mdp) -> markovite_mdp::Result<T> + Send,
    ) -> PyResult<T> {
        match self {
            Self::Owned(process) => {
                let mdp = &process.get().0;
                py.detach(|| work(mdp))
            }
            Self::Rows(actions, row_starts, targets, probabilities, rewards, goals) => {
                let arrays = Arrays {
                    actions: *actions,
                    row_starts: row_starts.as_slice()?,
                    targets: targets.as_slice()?,
                    probabilities: probabilities.as_slice()?,
                    rewards: rewards.as_slice()?,
                    goals: goals.as_slice()?,
                };
                py.detach(|| work(&Mdp::from_arrays(arrays, engine)?))
            }
        }
        .map_err(exception)
    }
}

fn actions(policy: &PyReadonlyArray1<'_, isize>) -> PyResult<Vec<Option<u32>>> {
    Ok(policy.as_slice()?.iter().map(|&action| action.try_into().ok()).collect())
}

/// The objective, discount, horizon, tolerance, threads and seconds.
type Settings = (String, f64, Option<usize>, f64, Option<i64>, Option<f64>);

/// The values, policy, error bound and method: of the best policy, or of the one given.
#[pyfunction]
pub fn solve_process<'py>(
    py: Python<'py>,
    process: Process<'py>,
    policy: Option<PyReadonlyArray1<'py, isize>>,
    settings: Settings,
) -> PyResult<(Vector<'py, f64>, Vector<'py, isize>, f64, &'static str)> {
    let (objective, discount, horizon, tolerance, threads, seconds) = settings;
    let (watch, engine) = (Watch::new(seconds, None)?, engine(threads)?);
    let (objective, limits) = (objective.parse().map_err(exception)?, watch.limits.clone());
    let options = Options { objective, discount, horizon, tolerance, engine, limits };
    let given = policy.as_ref().map(actions).transpose()?;
    let solve = |mdp: &Mdp| match &given {
        Some(policy) => mdp.evaluate(policy, &options),
        None => mdp.solve(&options),
    };
    let solution = process.with(py, engine, solve).map_err(|error| watch.raise(error))?;
    let policy = solution.policy.iter().map(|action| action.map_or(-1, |action| action as isize));
    let (values, policy) =
        (PyArray1::from_vec(py, solution.values), PyArray1::from_iter(py, policy));
    Ok((values, policy, solution.error_bound, solution.method.name()))
}

/// Each state in which a plan can stop, with its probability.
type Ends = Vec<(u32, f64)>;

/// The reward, the probabilities of a goal and of getting stuck, and the last states.
#[pyfunction]
pub fn follow_plan(
    py: Python<'_>,
    process: Process<'_>,
    plan: Vec<u32>,
    start: usize,
    discount: f64,
) -> PyResult<(f64, f64, f64, Ends)> {
    let PlanOutcome { reward, goal_probability, stuck_probability, ends } =
        process.with(py, Engine::default(), |mdp| mdp.evaluate_plan(start, &plan, discount))?;
    Ok((reward, goal_probability, stuck_probability, ends))
}

/// The states, actions and rewards of one run: of a policy for `steps`, or else of a plan.
#[pyfunction]
pub fn simulate_process<'py>(
    py: Python<'py>,
    process: Process<'py>,
    choices: PyReadonlyArray1<'py, isize>,
    start: usize,
    steps: Option<usize>,
    seed: u64,
) -> PyResult<(Vector<'py, isize>, Vector<'py, isize>, Vector<'py, f64>)> {
    let choices = actions(&choices)?;
    let run = process.with(py, Engine::default(), |mdp| match steps {
        Some(steps) => mdp.simulate(&choices, start, steps, seed),
        None => mdp.simulate_plan(&Vec::from_iter(choices.iter().flatten().copied()), start, seed),
    })?;
    let states = std::iter::once(start as isize).chain(run.iter().map(|step| step.next as isize));
    Ok((
        PyArray1::from_iter(py, states),
        PyArray1::from_iter(py, run.iter().map(|step| step.action as isize)),
        PyArray1::from_iter(py, run.iter().map(|step| step.reward)),
    ))
}
