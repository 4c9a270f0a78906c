//! Inputs that start with a colon.

use std::path::Path;

use lang::{Diagnostic, spelling};

use super::help::wrap;

#[derive(Debug, PartialEq, Eq)]
pub enum Command<'a> {
    /// Any input without a leading colon.
    Run(&'a str),
    Help,
    Describe(&'a str),
    Type(&'a str),
    Vars,
    Infer(&'a Path),
    Load(&'a Path),
    Save(&'a Path),
    Storage,
    Workers,
    Quit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    None,
    /// Of a built-in. It may be left out.
    Name,
    Code,
    File,
}

/// Parsing, completion and `:help` all read this. An abbreviation means the first command that it fits.
struct Form {
    name: &'static str,
    argument: Argument,
    summary: &'static str,
    build: fn(&str) -> Command<'_>,
}

const FORMS: &[Form] = &[
    Form {
        name: "help",
        argument: Argument::Name,
        summary: "describe a built-in, such as count_by or String.split, or a type",
        build: |name| if name.is_empty() { Command::Help } else { Command::Describe(name) },
    },
    Form {
        name: "type",
        argument: Argument::Code,
        summary: "show the type of an expression, without running it",
        build: |code| Command::Type(code),
    },
    Form { name: "vars", argument: Argument::None, summary: "list what is defined", build: |_| Command::Vars },
    Form {
        name: "infer",
        argument: Argument::File,
        summary: "print case classes that fit JSON lines or Parquet",
        build: |file| Command::Infer(path(file)),
    },
    Form {
        name: "load",
        argument: Argument::File,
        summary: "run a script in this session",
        build: |file| Command::Load(path(file)),
    },
    Form {
        name: "save",
        argument: Argument::File,
        summary: "write the inputs that succeeded as a script",
        build: |file| Command::Save(path(file)),
    },
    Form {
        name: "storage",
        argument: Argument::None,
        summary: "show what is cached, where, and how large",
        build: |_| Command::Storage,
    },
    Form {
        name: "workers",
        argument: Argument::None,
        summary: "list the workers of the cluster",
        build: |_| Command::Workers,
    },
    Form { name: "quit", argument: Argument::None, summary: "leave, as Ctrl-D does", build: |_| Command::Quit },
];

const INTRODUCTION: &str = r#"Type Scala, such as: sc.lines("app.log").grep("ERROR").show()
An unfinished input goes on over more lines. One that starts with a dot applies to the last result."#;

const KEYS: [(&str, &str); 3] = [
    ("Tab", "complete a method, a field, a name or a path"),
    ("Ctrl-C", "stop what is running, or clear the line"),
    ("Up, Ctrl-R", "go back through the history, or search it"),
];

impl<'a> Command<'a> {
    /// Any prefix of a name will do, as in `:q`.
    pub fn parse(input: &'a str) -> Result<Self, Diagnostic> {
        let Some(command) = input.trim().strip_prefix(':') else {
            return Ok(Self::Run(input));
        };
        let (word, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let form = find(word).ok_or_else(|| unknown(word))?;
        let name = form.name;
        match (form.argument, argument.trim()) {
            (Argument::None, given) if !given.is_empty() => {
                Err(Diagnostic::new(format!("`:{name}` takes no argument")))
            }
            (Argument::Code, "") => Err(Diagnostic::new(format!("`:{name}` needs an expression"))),
            (Argument::File, "") => {
                let file = if name == "infer" { "events.jsonl" } else { "script.rdd" };
                Err(Diagnostic::new(format!("`:{name}` needs a file")).help(format!("write `:{name} {file}`")))
            }
            (_, argument) => Ok((form.build)(argument)),
        }
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FORMS.iter().map(|form| form.name)
}

pub fn argument_of(word: &str) -> Option<Argument> {
    find(word).map(|form| form.argument)
}

pub fn help(width: usize) -> String {
    let commands = FORMS.iter().map(|form| {
        let argument = match form.argument {
            Argument::None => "",
            Argument::Name => "NAME",
            Argument::Code => "CODE",
            Argument::File => "FILE",
        };
        (format!(":{} {argument}", form.name), form.summary)
    });
    let entries = commands.chain(KEYS.map(|(key, summary)| (key.to_owned(), summary)));
    let entries = entries.map(|(usage, summary)| wrap(summary, &format!("{usage:13}"), width));
    [wrap(INTRODUCTION, "", width), String::new()].into_iter().chain(entries).collect::<Vec<_>>().join("\n")
}

fn find(word: &str) -> Option<&'static Form> {
    let word = if word == "exit" { "quit" } else { word };
    FORMS.iter().find(|form| form.name.starts_with(word))
}

fn unknown(word: &str) -> Diagnostic {
    let help = spelling::nearest(word, names()).map(|name| format!("did you mean `:{name}`?"));
    Diagnostic::new(format!("unknown command `:{word}`")).help(help.unwrap_or("`:help` lists the commands".to_owned()))
}

fn path(text: &str) -> &Path {
    Path::new(['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_can_be_shortened() {
        assert_eq!(Command::parse(" :q "), Ok(Command::Quit));
        assert_eq!(Command::parse(":exit"), Ok(Command::Quit));
        assert_eq!(Command::parse(r#":l  "my job.rdd""#), Ok(Command::Load(Path::new("my job.rdd"))));
        assert_eq!(Command::parse("1 :: Nil"), Ok(Command::Run("1 :: Nil")));
    }

    #[test]
    fn an_unknown_command_gets_a_suggestion() {
        let help = |input| Command::parse(input).unwrap_err().help.unwrap();
        assert_eq!(help(":laod x"), "did you mean `:load`?");
        assert_eq!(help(":settings"), "`:help` lists the commands");
    }
}
