//! Types the tutorial into a terminal, and expects the screen that it shows.

use std::{env, fs, path::Path, process::Command};

use crate::{
    support::{Sandbox, repository},
    terminal::Terminal,
};

const LOG: &str = "examples/data/shop.log";
const BLOCK_START: &str = "```console\n";

/// `UPDATE_TUTORIAL=1 cargo test tutorial` writes the output into the page.
#[test]
fn the_tutorial_shows_what_happens() {
    let sandbox = Sandbox::new();
    sandbox.write(LOG, fs::read(repository().join(LOG)).unwrap());
    let mut prompt = Terminal::open(&sandbox);
    let path = repository().join("docs/tutorial.md");
    let page = fs::read_to_string(&path).unwrap();

    let mut blocks = page.split(BLOCK_START);
    let mut replayed = blocks.next().unwrap().to_owned();
    for (block, prose) in blocks.map(|block| block.split_once("```").unwrap()) {
        replayed += BLOCK_START;
        for input in inputs(block) {
            let shown = match input.strip_prefix("rdd> ") {
                Some(code) => prompt.paste(code),
                None => run_in_shell(&sandbox, &input["$ ".len()..]),
            };
            replayed.extend(input.lines().chain(shown.trim_end().lines()).flat_map(|line| [line, "\n"]));
        }
        replayed.extend(["```", prose]);
    }
    assert!(replayed.matches("\nrdd> ").count() >= 15 && !replayed.contains("\nerror:"), "{replayed}");
    if env::var_os("UPDATE_TUTORIAL").is_some() {
        fs::write(path, &replayed).unwrap();
    } else {
        assert!(replayed == page, "the tutorial should read:\n{replayed}");
    }
}

/// Each input of a block, with its prompt. A line that starts with blanks and a dot goes on with the one before.
fn inputs(block: &str) -> Vec<String> {
    let mut inputs = Vec::<String>::new();
    for line in block.lines() {
        if line.starts_with("rdd> ") || line.starts_with("$ ") {
            inputs.push(line.to_owned());
        } else if line.starts_with("  .") {
            inputs.last_mut().unwrap().extend(["\n", line]);
        }
    }
    inputs
}

fn run_in_shell(sandbox: &Sandbox, script: &str) -> String {
    let rddsh = sandbox.command(&[]);
    let folder = Path::new(rddsh.get_program()).parent().unwrap().display();
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(sandbox.path("")).env("PATH", format!("{folder}:{}", env!("PATH")));
    command.envs(rddsh.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut terminal = Terminal::spawn(command);
    assert_eq!(terminal.exit_status(), 0, "{script}");
    terminal.screen().contents()
}
