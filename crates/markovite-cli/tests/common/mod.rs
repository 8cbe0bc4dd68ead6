#![allow(dead_code)]

use std::path::PathBuf;
use std::process::{Command, Output};

/// Two Gaussian states, with means 0 and 10.
pub const GAUSSIAN: &str = r#"{"format": 1, "states": ["low", "high"], "start": [0.5, 0.5],
  "transitions": [[0.9, 0.1], [0.1, 0.9]],
  "emission": {"family": "gaussian", "columns": ["x"], "means": [[0], [10]], "variances": [[1], [1]]}}"#;

/// A folder to run commands in, which has the examples and `g.json`.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(desk.path("examples")).unwrap();
        desk.write("examples/urns.json", include_str!("../../../../examples/urns.json"));
        desk.write("examples/nile.csv", include_str!("../../../../examples/nile.csv"));
        desk.write("g.json", GAUSSIAN);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Brings in a reference data set, or says that the test is skipped.
    pub fn has_reference(&self, name: &str) -> bool {
        let Some(folder) = std::env::var_os("MARKOVITE_REFERENCE_DATA") else {
            eprintln!("skipped: MARKOVITE_REFERENCE_DATA is not set");
            return false;
        };
        std::fs::copy(PathBuf::from(folder).join("data").join(name), self.path(name)).unwrap();
        true
    }

    /// The command whose arguments are the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_markovite"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Standard output and standard error of a command that must end with `code`.
    #[track_caller]
    pub fn ends(&self, code: i32, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(code), "{line}: {stderr}");
        (String::from_utf8(stdout).unwrap(), stderr)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.ends(0, line).0
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, code: i32, line: &str, parts: &[&str]) {
        let (stdout, stderr) = self.ends(code, line);
        assert_eq!(stdout, "");
        assert!(
            parts.iter().all(|part| stderr.contains(part)),
            "{stderr:?} lacks one of {parts:?}"
        );
    }
}

#[track_caller]
pub fn assert_near(found: &serde_json::Value, expected: f64, within: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= within, "{found} is not {expected}");
}
