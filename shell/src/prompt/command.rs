//! Inputs that start with a colon.

use std::path::Path;

use lang::Diagnostic;

pub const HELP: &str = r#"Type Scala, such as: sc.text_file("app.log").filter(_.contains("ERROR")).count()
An unfinished input goes on over more lines. One that starts with a dot applies to the last result.

:help        show this
:help NAME   describe a built-in, such as reduce_by_key or String.split, or list those of a type
:load FILE   run a script in this session
:workers     list the workers of the cluster
:quit        leave, as Ctrl-D does
Ctrl-C       stop what is running, or clear the line
Up, Ctrl-R   go back through the history, or search it"#;

const NAMES: [&str; 4] = ["help", "load", "quit", "workers"];
/// A mistyped name is taken for a command if it is at most this many edits away.
const MAX_TYPOS: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub enum Command<'a> {
    /// Any input without a leading colon.
    Run(&'a str),
    Help,
    Describe(&'a str),
    Load(&'a Path),
    Workers,
    Quit,
}

impl<'a> Command<'a> {
    /// Any prefix of a name will do, as in `:q`.
    pub fn parse(input: &'a str) -> Result<Self, Diagnostic> {
        let Some(command) = input.trim().strip_prefix(':') else {
            return Ok(Self::Run(input));
        };
        let (word, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        match (NAMES.into_iter().find(|name| name.starts_with(word)), argument.trim()) {
            (Some("help"), "") => Ok(Self::Help),
            (Some("help"), name) => Ok(Self::Describe(name)),
            (Some("workers"), "") => Ok(Self::Workers),
            (Some("quit"), "") => Ok(Self::Quit),
            (Some("load"), "") => Err(Diagnostic::new("`:load` needs a file").help("write `:load script.rdd`")),
            (Some("load"), file) => Ok(Self::Load(Path::new(unquote(file)))),
            (Some(name), _) => Err(Diagnostic::new(format!("`:{name}` takes no argument"))),
            (None, _) => Err(Diagnostic::new(format!("unknown command `:{word}`")).help(suggest(word))),
        }
    }
}

fn unquote(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn suggest(word: &str) -> String {
    match NAMES.into_iter().map(|name| (strsim::osa_distance(&word.to_lowercase(), name), name)).min() {
        Some((..=MAX_TYPOS, name)) => format!("did you mean `:{name}`?"),
        _ => "`:help` lists the commands".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_can_be_shortened() {
        assert_eq!(Command::parse(" :q "), Ok(Command::Quit));
        assert_eq!(Command::parse(r#":l  "my job.rdd""#), Ok(Command::Load(Path::new("my job.rdd"))));
        assert_eq!(Command::parse("1 :: Nil"), Ok(Command::Run("1 :: Nil")));
    }

    #[test]
    fn an_unknown_command_gets_a_suggestion() {
        let help = |input| Command::parse(input).unwrap_err().help.unwrap();
        assert_eq!(help(":laod x"), "did you mean `:load`?");
        assert_eq!(help(":exit"), "did you mean `:quit`?");
        assert_eq!(help(":settings"), "`:help` lists the commands");
    }
}
