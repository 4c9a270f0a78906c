//! Points at which a test can watch a worker, hold it or break it. Release builds have none of this.
//!
//! `RDDSH_GATES` names a folder. Each task that has run adds a line to `log` there, and then, before it reports, looks
//! for files that the test has made. The one worker that takes such a file renames it to end in `.PID`.
//!
//! | File | Effect |
//! |---|---|
//! | `hold-JOB-INDEX` | The task waits until the renamed file is removed, or until it is cancelled. |
//! | `crash-JOB-INDEX-ATTEMPT` | The process ends. |
//! | `crash-after-N` | The process ends, once the log has `N` lines. |
//! | `flip`, `cut` | A batch that is sent to another worker has a bit flipped, or is cut short. |
//! | `full-STEP`, `full-STEP-everywhere` | The disk is full from now on, for one worker or for all. |

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process,
    sync::LazyLock,
    thread,
    time::Duration,
};

use engine::{Batch, Opaque, Report, Segment, Sink, Task, TaskId};
use lang::Interrupt;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::var_os("RDDSH_GATES").map(PathBuf::from));

pub fn before_report(task: &Opaque, report: &Report, interrupt: &Interrupt) {
    let Some(log) = FOLDER.as_ref().map(|folder| folder.join("log")) else { return };
    let TaskId { job, index, attempt, .. } = report.task;
    let (job, segments) = (job.0, task.decode::<Task>().map_or_else(|_| Vec::new(), |task| task.segments));
    let cached = segments.iter().filter(|segment| matches!(segment.sink, Sink::Cache(..))).count();
    let is_recovery = |segment: &&Segment| segment.is_recovery && segment.sink != Sink::Temporary;
    let restored = segments.iter().filter(is_recovery).count();
    let line = format!("{} {job} {index} {attempt} {cached} {restored}\n", process::id());
    append(&log, &line);

    let lines = fs::read_to_string(log).map_or(0, |log| log.lines().count());
    // Another worker may have added a line since, so this one's own may be a little further back.
    let mut counts = (lines.saturating_sub(8)..=lines).map(|count| format!("crash-after-{count}"));
    if take(&format!("crash-{job}-{index}-{attempt}")).is_some() || counts.any(|name| take(&name).is_some()) {
        process::exit(137);
    }
    if let Some(taken) = take(&format!("hold-{job}-{index}")) {
        while taken.exists() && !interrupt.is_raised() {
            thread::sleep(Duration::from_millis(5));
        }
        let _ = fs::remove_file(taken);
    }
}

pub fn before_sending(batch: Batch) -> Batch {
    match batch.split_last() {
        Some((last, rest)) if take("flip").is_some() => rest.iter().copied().chain([last ^ 1]).collect(),
        Some((_, rest)) if take("cut").is_some() => rest.into(),
        _ => batch,
    }
}

/// Adds a line to `spills`: the kind of the scratch file, and how many bytes it is given.
pub fn before_spill(file: &Path, bytes: usize) -> io::Result<()> {
    let Some(folder) = FOLDER.as_ref() else { return Ok(()) };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    append(&folder.join("spills"), &format!("{} {bytes}\n", name.split('-').next().unwrap_or_default()));
    before_disk("spill")
}

/// Fails if the disk is to be full for this step.
pub fn before_disk(step: &str) -> io::Result<()> {
    let Some(folder) = FOLDER.as_ref() else { return Ok(()) };
    let gate = format!("full-{step}");
    take(&gate);
    let is_full = [format!("{gate}.{}", process::id()), format!("{gate}-everywhere")].map(|name| folder.join(name));
    if is_full.iter().any(|gate| gate.exists()) { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}

fn append(log: &Path, line: &str) {
    let _ = File::options().append(true).create(true).open(log).and_then(|mut log| log.write_all(line.as_bytes()));
}

fn take(name: &str) -> Option<PathBuf> {
    let folder = FOLDER.as_ref()?;
    let taken = folder.join(format!("{name}.{}", process::id()));
    fs::rename(folder.join(name), &taken).ok().map(|()| taken)
}
