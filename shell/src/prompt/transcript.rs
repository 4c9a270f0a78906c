//! The inputs that succeeded, for `:save`.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{self, Path},
};

use lang::{Echo, Shown, source::SourceId};

use super::complete::quoted;

#[derive(Default)]
pub struct Transcript {
    inputs: Vec<Input>,
    /// The names in the run of definitions that the last input ended with.
    open_definitions: HashSet<String>,
}

struct Input {
    code: String,
    /// Where each bare expression starts, and the name that its value was given.
    results: Vec<(usize, String)>,
}

impl Transcript {
    pub fn add_input(&mut self, code: &str, echoes: &[Echo], source: SourceId) {
        let result = |echo: &Echo| {
            echo.named_at.filter(|span| span.source == source).map(|span| (span.range().start, echo.name.clone()))
        };
        self.add(
            Input { code: code.trim_end().to_owned(), results: echoes.iter().filter_map(result).collect() },
            echoes,
        );
    }

    pub fn add_script(&mut self, path: &Path, echoes: &[Echo]) {
        let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
        self.add(
            Input { code: format!("import \"{}\"", quoted(&path.to_string_lossy())), results: Vec::new() },
            echoes,
        );
    }

    /// Writes a new file, and says how many inputs it has.
    pub fn save(&self, path: &Path) -> io::Result<usize> {
        let mut file = File::create_new(path).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => io::Error::other("it already exists"),
            _ => cause,
        })?;
        file.write_all(self.script().as_bytes()).inspect_err(|_| _ = fs::remove_file(path))?;
        Ok(self.inputs.len())
    }

    /// In a script, defs that follow each other are overloads and see each other. At the prompt the later one hid the
    /// earlier, so a statement is put between them.
    fn add(&mut self, mut input: Input, echoes: &[Echo]) {
        if echoes.iter().any(|echo| self.open_definitions.contains(&echo.name)) {
            const BREAK: &str = "() // The next definition replaces an earlier one.\n";
            input.code.insert_str(0, BREAK);
            input.results.iter_mut().for_each(|(start, _)| *start += BREAK.len());
            self.open_definitions.clear();
        }
        for echo in echoes {
            match echo.shown {
                Shown::Definition => _ = self.open_definitions.insert(echo.name.clone()),
                _ => self.open_definitions.clear(),
            }
        }
        self.inputs.push(input);
    }

    /// A script does not name the values of its expressions, so those that are used later get a `val`.
    fn script(&self) -> String {
        let words = self.inputs.iter().flat_map(|input| input.code.split(|c: char| !c.is_alphanumeric()));
        let words: HashSet<&str> = words.collect();
        let mut script = String::new();
        for Input { code, results } in &self.inputs {
            let mut code = code.clone();
            for (start, name) in results.iter().rev().filter(|(_, name)| words.contains(name.as_str())) {
                code.insert_str(*start, &format!("val {name} = "));
            }
            // On the very next line, braces would be an argument of the input before.
            let gap = if code.trim_start().starts_with('{') { "\n" } else { "" };
            script.extend([gap, &code, "\n"]);
        }
        script
    }
}
