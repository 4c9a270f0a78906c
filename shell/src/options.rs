//! The command line.

use std::{ffi::OsString, num::NonZero, path::Path, thread};

use clap::{Parser, builder::RangedU64ValueParser};

const MAX_CORES: u64 = 1024;

/// An interactive shell for Resilient Distributed Datasets.
#[derive(Debug, Parser)]
#[command(
    version,
    override_usage = "rddsh [--cores N] [--memory SIZE] [-e CODE | SCRIPT.rdd [ARGS]...]",
    after_help = "With no script, rddsh shows a prompt, or runs standard input if that is not a terminal."
)]
pub struct Options {
    /// How many tasks run at once [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CORES))]
    cores: Option<usize>,

    /// How much memory cached partitions may use, such as 512m or 8g
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,

    /// Compile every call as a call, to tell a fault of the optimizer from one of the program
    #[arg(long)]
    pub no_optimize: bool,

    /// Run CODE and print its final value
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true, conflicts_with = "script_and_args")]
    pub code: Option<String>,

    /// A script, or - for standard input. Whatever follows is passed to it as `args`
    #[arg(value_name = "SCRIPT", trailing_var_arg = true)]
    script_and_args: Vec<OsString>,
}

impl Options {
    pub fn cores(&self) -> usize {
        self.cores.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get))
    }

    pub fn script(&self) -> Option<&Path> {
        self.script_and_args.first().map(Path::new)
    }

    pub fn args(&self) -> Vec<String> {
        self.script_and_args.iter().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect()
    }
}

/// Units are powers of 1024, as in Spark. One is required, since `--memory 8` is unlikely to mean eight bytes.
fn parse_size(text: &str) -> Result<u64, &'static str> {
    const EXPECTED: &str = "expected a positive number and a unit (k, m, g or t), such as 512m or 8g";
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(EXPECTED)?);
    let shift = match unit.to_lowercase().as_str() {
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return Err(EXPECTED),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| EXPECTED)? * (1_u64 << shift) as f64;
    match bytes {
        ..1.0 => Err(EXPECTED),
        _ if bytes >= u64::MAX as f64 => Err("the size is too large"),
        _ => Ok(bytes as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_need_a_unit() {
        assert_eq!(parse_size("512m"), Ok(512 << 20));
        assert_eq!(parse_size("8GB"), Ok(8 << 30));
        assert_eq!(parse_size("1.5 KiB"), Ok(1536));
        for text in ["", "8", "g", "0g", "-1g", "8x", "1e3m", "NaNg", "1,5g", "99999999999t"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn everything_after_the_script_belongs_to_it() {
        let options = Options::parse_from(["rddsh", "--cores", "3", "job.rdd", "--cores", "9", "-e", "--", "--help"]);
        assert_eq!(options.cores(), 3);
        assert_eq!(options.script(), Some(Path::new("job.rdd")));
        assert_eq!(options.args(), ["--cores", "9", "-e", "--", "--help"]);
    }
}
