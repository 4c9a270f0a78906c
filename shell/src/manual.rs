//! The man page and the completion scripts, which are made from the definition of the command line.

use std::io::{self, ErrorKind, Write};

use clap::CommandFactory;

use crate::{console::report_error, options::Options, shell::Status};

/// Prints what the options ask for, if they ask for one of these.
pub fn print_chosen(options: &Options) -> Option<Status> {
    // clap_complete panics if it cannot write.
    let mut text = Vec::new();
    match options.completions {
        Some(shell) => clap_complete::generate(shell, &mut Options::command(), "rddsh", &mut text),
        None if options.man_page => {
            clap_mangen::Man::new(Options::command()).render(&mut text).expect("writing to memory cannot fail");
        }
        None => return None,
    }
    Some(match io::stdout().write_all(&text) {
        Ok(()) => Status::Success,
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Status::OutputClosed,
        Err(error) => {
            report_error(format_args!("cannot write to standard output: {error}"));
            Status::Failed
        }
    })
}
