//! The `markovite` command.

fn main() -> std::process::ExitCode {
    markovite_cli::run(std::env::args_os()).into()
}
