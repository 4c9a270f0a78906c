//! Scripts with the output that they must give.
//!
//! `NAME.out` is the exact standard output of a script that succeeds. `NAME.err` has, one to a line, texts that the
//! standard error of a script that fails must contain. The outputs under `scripts/spark` were recorded from Spark.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use crate::support::{Outcome, Process, Sandbox, in_parallel, repository};

#[test]
fn scripts_print_what_spark_prints() {
    check_all("tests/scripts/spark", "tests", &["--cores", "2"]);
}

#[test]
fn the_number_of_cores_changes_no_output() {
    for cores in ["1", "7"] {
        check_all("tests/scripts/spark/rdd", "tests", &["--cores", cores]);
        check_all("tests/scripts/spark/programs", "tests", &["--cores", cores]);
    }
}

#[test]
fn a_budget_that_forces_spills_changes_no_output() {
    for folder in ["tests/scripts/spark/rdd", "tests/scripts/spark/programs"] {
        check_all(folder, "tests", &["--cores", "2", "--memory", "1k"]);
    }
    check_all("tests/scripts/spark/programs", "tests", &["--master", "local-cluster[2]", "--memory", "1k"]);
}

#[test]
fn optimization_changes_no_output() {
    check_all("tests/scripts/spark", "tests", &["--cores", "2", "--no-optimize"]);
}

#[test]
fn our_own_scripts_print_what_is_recorded() {
    for entry in fs::read_dir(repository().join("tests/scripts")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name != "spark" {
            check_all(&format!("tests/scripts/{name}"), "tests", &["--cores", "2"]);
        }
    }
}

#[test]
fn every_example_runs_from_the_root_with_no_arguments() {
    let examples = scripts_in(&repository().join("examples"), false);
    assert!(examples.len() >= 12, "{examples:?}");
    let problems = in_parallel(&examples, |example| {
        let expected = repository().join("tests/examples").join(example.file_name().unwrap());
        problem_with(&run(example, "", &["--cores", "2"]), &expected)
    });
    assert_eq!(problems.concat(), "");
}

/// A rejected or failing script is one file in `tests/errors`, and its snapshot is what the user reads.
#[test]
fn errors_explain_themselves() {
    insta::glob!("errors/*.rdd", |path| {
        let name = Path::new(path.file_name().unwrap());
        let outcome = run(name, "tests/errors", &["--cores", "2"]);
        assert_eq!(outcome.status, Some(1), "{outcome:#?}");
        insta::with_settings!({
            snapshot_path => "errors",
            snapshot_suffix => "",
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!(name.file_stem().unwrap().to_str().unwrap(), outcome.stderr);
        });
    });
}

fn check_all(folder: &str, working_folder: &str, flags: &[&str]) {
    let scripts = scripts_in(&repository().join(folder), true);
    assert!(!scripts.is_empty(), "no scripts in {folder}");
    let problems = in_parallel(&scripts, |script| problem_with(&run(script, working_folder, flags), script));
    assert!(problems.concat().is_empty(), "with {flags:?}:\n{}", problems.concat());
}

pub fn scripts_in(folder: &Path, with_subfolders: bool) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && with_subfolders {
            scripts.extend(scripts_in(&path, true));
        } else if path.extension().is_some_and(|extension| extension == "rdd") {
            scripts.push(path);
        }
    }
    scripts
}

/// Runs a script in a folder of the repository, with `SCRATCH` naming an empty one.
fn run(script: &Path, working_folder: &str, flags: &[&str]) -> Outcome {
    let scratch = Sandbox::new();
    let mut command = scratch.command(flags);
    command.arg(script).current_dir(repository().join(working_folder)).env("SCRATCH", scratch.path(""));
    Process::spawn(command.stdout(Stdio::piped())).finish()
}

/// How an outcome differs from the `.out` or `.err` beside `expected`. It is empty if it does not.
pub fn problem_with(outcome: &Outcome, expected: &Path) -> String {
    let is_right = match fs::read_to_string(expected.with_extension("err")) {
        Ok(mentions) => outcome.status == Some(1) && mentions.lines().all(|mention| outcome.stderr.contains(mention)),
        Err(_) => {
            outcome.status == Some(0)
                && Some(&outcome.stdout) == fs::read_to_string(expected.with_extension("out")).ok().as_ref()
        }
    };
    if is_right {
        String::new()
    } else {
        format!("{} gave:\n{}{}\n", expected.display(), outcome.stdout, outcome.stderr)
    }
}
