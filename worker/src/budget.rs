//! How much memory a worker may use, and how that is divided.

use std::{fs, path::Path};

use lang::Fault;

/// Below this, a loop would spill after every few records.
const MIN_WORKING_BYTES: usize = 16 << 10;
/// A small budget is meant to force spills, and not to forbid `collect`.
const MIN_RESULT_BYTES: usize = 64 << 20;
/// Stands for the memory of a machine that does not say how much it has.
const ASSUMED_MACHINE_BYTES: u64 = 8 << 30;

/// Three quarters are for blocks, and one quarter is for the tables and sort buffers of running tasks.
#[derive(Clone, Copy, Debug)]
pub struct Budget(usize);

impl Budget {
    /// `bytes` if given. Otherwise the `workers` on this machine share half of its memory, or of its cgroup's.
    pub fn new(bytes: Option<u64>, workers: usize) -> Self {
        let bytes = bytes.unwrap_or_else(|| machine_bytes(Path::new("/")) / 2 / workers as u64);
        Self(bytes.try_into().unwrap_or(usize::MAX))
    }

    pub fn bytes(self) -> usize {
        self.0
    }

    /// The most records and text that one task, or one job, may bring to the driver.
    pub fn result_bytes(self) -> usize {
        (self.0 / 2).max(MIN_RESULT_BYTES)
    }

    pub(crate) fn block_bytes(self) -> usize {
        self.0 - self.0 / 4
    }

    pub(crate) fn working_bytes(self, cores: usize) -> usize {
        (self.0 / 4 / cores).max(MIN_WORKING_BYTES)
    }
}

/// Fails if `what` has too many bytes for the driver.
pub fn check_result_size(what: &str, bytes: usize, limit: usize) -> Result<(), Fault> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Fault::fatal(format!("{what} is larger than the {} MiB that may go to the driver", limit >> 20))
        .help("use `take`, or save the RDD, or raise `--memory`"))
}

/// The least of the machine's memory and the limits of this process's cgroup and its ancestors.
fn machine_bytes(root: &Path) -> u64 {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let physical = read("proc/meminfo".as_ref())
        .lines()
        .find_map(|line| Some(line.strip_prefix("MemTotal:")?.strip_suffix("kB")?.trim().parse::<u64>().ok()? << 10));
    let mut least = physical.unwrap_or(ASSUMED_MACHINE_BYTES);
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let limits = groups.filter_map(|group| read(&Path::new(mount).join(group).join(file)).trim().parse().ok());
        least = limits.fold(least, u64::min);
    }
    least
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_counts() {
        let root = tempfile::tempdir().unwrap();
        let after = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            machine_bytes(root.path())
        };
        assert_eq!(after("proc/self/cgroup", "4:memory:/old\n3:cpu:/other\n0::/jobs/7\n"), ASSUMED_MACHINE_BYTES);
        assert_eq!(after("proc/meminfo", "MemTotal:     4096 kB\nMemFree:  1 kB\n"), 4 << 20);
        assert_eq!(after("sys/fs/cgroup/jobs/7/memory.max", "max\n"), 4 << 20);
        assert_eq!(after("sys/fs/cgroup/jobs/memory.max", "3000\n"), 3000);
        assert_eq!(after("sys/fs/cgroup/memory.max", "2000\n"), 2000);
        assert_eq!(after("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "1000\n"), 1000);
    }
}
