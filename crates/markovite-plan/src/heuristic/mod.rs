//! Estimates of the distance to the goal, all built on the task without its deletes.

mod ff;
mod landmark_count;
mod landmarks;
mod lmcut;
mod mutexes;
mod queue;
mod relaxation;

pub(crate) use ff::Ff;
pub(crate) use landmark_count::LandmarkCount;
pub(crate) use lmcut::LmCut;
pub(crate) use mutexes::Mutexes;
pub(crate) use relaxation::Relaxation;
