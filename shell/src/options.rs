//! The command line.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    num::NonZero,
    path::{self, Path, PathBuf},
    thread,
    time::Duration,
};

use clap::{
    Args, CommandFactory, Parser, Subcommand, ValueHint,
    builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser},
    error::ErrorKind,
};
use lang::Format;
use worker::Budget;

const MAX_CORES: u64 = 1024;
const MAX_LOCAL_WORKERS: usize = 256;

/// An interactive shell for Resilient Distributed Datasets.
#[derive(Debug, Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    override_usage = "rddsh [OPTIONS] [-e CODE | SCRIPT.rdd] [ARGS]...
       rddsh master [--listen ADDRESS]
       rddsh worker --master ADDRESS [--cores N] [--memory SIZE] [--plugin PATH]...
       rddsh probe ADDRESS",
    after_help = "With no script, rddsh shows a prompt, or runs standard input if that is not a terminal."
)]
pub struct Options {
    #[command(subcommand)]
    pub role: Option<Role>,

    /// Run on the cluster at HOST:PORT, on N new workers with 'local-cluster[N]', or on this allocation with 'slurm'
    #[arg(long, value_name = "ADDRESS", value_parser = parse_master)]
    pub master: Option<MasterChoice>,

    #[command(flatten)]
    pub resources: Resources,

    #[command(flatten)]
    pub plugins: Plugins,

    /// Fail at the first bad record, even where `parse` or `on_bad = Skip` would skip it
    #[arg(long)]
    pub strict: bool,

    /// Compile every call as a call, to tell a fault of the optimizer from one of the program
    #[arg(long)]
    pub no_optimize: bool,

    /// Run CODE and print its final value
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true)]
    pub code: Option<String>,

    /// Print the final value, and what `show` shows, as rows in this format. An RDD is computed for it
    #[arg(long, value_parser = format_parser())]
    pub format: Option<Format>,

    /// In CSV, keep text that a spreadsheet would run as a formula exactly as it is
    #[arg(long, requires = "format")]
    pub exact: bool,

    /// Run the code again this often, such as 2s, on standard input so far
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub every: Option<Duration>,

    /// With --every, keep only the lines that arrived within this time, such as 10m
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "every")]
    window: Option<Duration>,

    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,

    /// Print the man page
    #[arg(long, exclusive = true)]
    pub man_page: bool,

    /// A script, or - for standard input, and its `args`. After -e there are only `args`
    #[arg(value_name = "SCRIPT", trailing_var_arg = true, value_hint = ValueHint::FilePath)]
    script_and_args: Vec<OsString>,
}

/// How standard input is followed.
#[derive(Clone, Copy, Debug)]
pub struct Follow {
    pub every: Duration,
    pub window: Option<Duration>,
}

#[derive(Debug, Subcommand)]
pub enum Role {
    /// Run the master of a cluster
    Master {
        /// Where shells and workers connect
        #[arg(long, value_name = "ADDRESS", value_parser = parse_address, default_value = "127.0.0.1:7077")]
        listen: String,
    },
    /// Run tasks for a master
    Worker {
        /// The master's HOST:PORT
        #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
        master: String,

        /// Where other workers fetch blocks [default: any port of the interface that reaches the master]
        #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
        listen: Option<String>,

        #[command(flatten)]
        resources: Resources,

        #[command(flatten)]
        plugins: Plugins,

        /// Read the secret from standard input, and stop when that closes
        #[arg(long, hide = true)]
        attached: bool,
    },
    /// Succeed if a master, or a worker that has joined one, answers at an address
    Probe {
        /// The HOST:PORT that it listens on
        #[arg(value_parser = parse_address)]
        address: String,
    },
    /// Be the worker that `--master slurm` has on this node
    #[command(hide = true)]
    SlurmTask {
        #[arg(long)]
        port: u16,

        #[command(flatten)]
        resources: Resources,

        #[command(flatten)]
        plugins: Plugins,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum MasterChoice {
    Address(String),
    /// With the number of workers.
    LocalCluster(usize),
    Slurm,
}

/// What one worker may use.
#[derive(Clone, Copy, Debug, Args)]
pub struct Resources {
    /// How many tasks run at once [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CORES))]
    pub cores: Option<usize>,

    /// How much memory to use before spilling to disk, such as 512m or 8g [default: half of it]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,
}

impl Resources {
    pub fn cores(&self) -> usize {
        self.cores_each(1)
    }

    /// The memory of each of several workers on this machine.
    pub fn budget_each(&self, workers: usize) -> Budget {
        Budget::new(self.memory, workers)
    }

    /// The cores of each of several workers on this machine.
    pub fn cores_each(&self, workers: usize) -> usize {
        self.cores.unwrap_or_else(|| (thread::available_parallelism().map_or(1, NonZero::get) / workers).max(1))
    }

    /// The options that say the same to another process.
    pub fn arguments(&self) -> impl Iterator<Item = String> + use<> {
        let memory = self.memory.map(|bytes| format!("--memory={}k", bytes as f64 / 1024.0));
        self.cores.map(|cores| format!("--cores={cores}")).into_iter().chain(memory)
    }
}

#[derive(Debug, Args)]
pub struct Plugins {
    /// Load the native functions of a shared library. Repeat it for several
    #[arg(long = "plugin", value_name = "PATH", value_hint = ValueHint::FilePath)]
    pub paths: Vec<PathBuf>,
}

impl Plugins {
    /// The options that say the same to another process, in any working folder.
    pub fn arguments(&self) -> io::Result<Vec<OsString>> {
        let option = |path| Ok(OsString::from_iter(["--plugin=".as_ref(), path::absolute(path)?.as_os_str()]));
        self.paths.iter().map(option).collect()
    }
}

impl Options {
    /// Exits if the command line is wrong.
    pub fn parse_checked() -> Self {
        let options = Self::parse();
        let Resources { cores, memory } = options.resources;
        if matches!(options.master, Some(MasterChoice::Address(_))) && (cores.is_some() || memory.is_some()) {
            let message = "on a cluster, --cores and --memory are options of `rddsh worker`";
            Self::command().error(ErrorKind::ArgumentConflict, message).exit();
        }
        if options.every.is_some() && options.code.is_none() && options.script().is_none() {
            Self::command().error(ErrorKind::MissingRequiredArgument, "--every needs -e CODE or a script").exit();
        }
        options
    }

    pub fn script(&self) -> Option<&Path> {
        self.script_and_args.first().filter(|_| self.code.is_none()).map(Path::new)
    }

    pub fn reads_script_from_stdin(&self) -> bool {
        self.code.is_none() && self.script().map_or_else(|| !io::stdin().is_terminal(), |path| path == "-")
    }

    pub fn args(&self) -> Vec<String> {
        let args = self.script_and_args.iter().skip(usize::from(self.code.is_none()));
        args.map(|arg| arg.to_string_lossy().into_owned()).collect()
    }

    pub fn follow(&self) -> Option<Follow> {
        Some(Follow { every: self.every?, window: self.window })
    }
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["table", "csv", "jsonl"]).map(|name| match name.as_str() {
        "csv" => Format::Csv,
        "jsonl" => Format::JsonLines,
        _ => Format::Table,
    })
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let micros = lang::parse_duration(text).and_then(|micros| micros.try_into().ok()).filter(|&micros| micros > 0);
    micros.map(Duration::from_micros).ok_or("expected a positive number and a unit, such as 2s or 10m")
}

fn parse_master(text: &str) -> Result<MasterChoice, String> {
    if text == "slurm" {
        return Ok(MasterChoice::Slurm);
    }
    let Some(count) = text.strip_prefix("local-cluster") else { return parse_address(text).map(MasterChoice::Address) };
    let count = count.strip_prefix('[').and_then(|count| count.strip_suffix(']')?.parse().ok());
    (count.filter(|count| (1..=MAX_LOCAL_WORKERS).contains(count)).map(MasterChoice::LocalCluster))
        .ok_or_else(|| format!("expected local-cluster[N], with N from 1 to {MAX_LOCAL_WORKERS}"))
}

fn parse_address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() => {
            Ok(text.to_owned())
        }
        _ => Err("expected a host and a port, such as 127.0.0.1:7077".to_owned()),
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
    fn times_need_a_unit() {
        assert_eq!(parse_duration("1.5m"), Ok(Duration::from_secs(90)));
        assert_eq!(parse_duration("250ms"), Ok(Duration::from_millis(250)));
        for text in ["", "2", "s", "0s", "-1s", "2 years", "999999999999999999999d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_master_is_an_address_or_a_local_cluster() {
        assert_eq!(parse_master("local-cluster[3]"), Ok(MasterChoice::LocalCluster(3)));
        assert_eq!(parse_master("[::1]:7077"), Ok(MasterChoice::Address("[::1]:7077".to_owned())));
        for text in ["", "host", ":7077", "host:70000", "spark://host:7077", "local-cluster[0]", "local-cluster[2"] {
            assert!(parse_master(text).is_err(), "{text}");
        }
    }

    #[test]
    fn everything_after_the_script_belongs_to_it() {
        let options = Options::parse_from(["rddsh", "--cores", "3", "job.rdd", "--cores", "9", "-e", "--", "--help"]);
        assert_eq!(options.resources.cores(), 3);
        assert_eq!(options.script(), Some(Path::new("job.rdd")));
        assert_eq!(options.args(), ["--cores", "9", "-e", "--", "--help"]);
    }
}
