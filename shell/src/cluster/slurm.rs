//! `--master slurm`: a master in this process, and a job step with one worker on each node of the allocation.
//!
//! `srun` hands its standard input to every task. So, as in a local cluster, the workers read a fresh secret from a
//! pipe and end when it closes, however the shell ends.

use std::{
    env,
    io::{self, BufRead, BufReader, PipeReader, Write},
    net::{IpAddr, Ipv4Addr, SocketAddr},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    str::FromStr,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use engine::{Connection, Context, MasterAddress};
use lang::Interrupt;
use rustix::process::{Pid, Signal, kill_process};

use super::local::OwnMaster;
use crate::options::{Options, Resources};

/// Slurm may have prologues to run first.
const JOIN_WAIT: Duration = Duration::from_secs(120);
/// After this, workers that have not ended by themselves are killed.
const LEAVE_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Starts a line with which a task says why it cannot be a worker.
const COMPLAINT: &str = "rddsh cannot start ";
/// What `srun` remarks on `--cpu-bind=none` where it would not have bound anyway. `--quiet` does not stop it.
const NO_BINDING: &str = "lacks support for cpu binding";

const STEP_OPTIONS: &[&str] = &[
    "--job-name=rddsh-workers",
    "--ntasks-per-node=1",
    // All that the job has on each node, even if the shell itself runs in a step.
    "--whole",
    "--overlap",
    "--cpu-bind=none",
    "--mpi=none",
    "--export=ALL",
    "--input=all",
    // A job survives the loss of a worker or a node, so the step must too.
    "--kill-on-bad-exit=0",
    "--no-kill",
    "--wait=0",
];
/// What the job asked for each task, which `srun` would take for a request of the step's.
const INHERITED_REQUESTS: &[&str] = &["SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"];

/// The running `srun`. Dropping it ends the workers, and waits for that.
pub struct JobStep {
    srun: Child,
    /// Why tasks could not start. It is disconnected when `srun` ends.
    complaints: Receiver<String>,
}

/// Starts the cluster, and waits until a worker has joined from every node.
pub fn start_slurm(options: &Options, interrupt: &Interrupt) -> io::Result<(Connection, JobStep)> {
    let (Some(_), Some(nodes)) = (variable::<u64>("SLURM_JOB_ID"), variable("SLURM_JOB_NUM_NODES")) else {
        return Err(io::Error::other("--master slurm needs an allocation: run it under salloc or sbatch"));
    };
    let master = OwnMaster::start(Ipv4Addr::UNSPECIFIED)?;
    let mut srun = Command::new("srun");
    srun.args(STEP_OPTIONS).args([format!("--nodes={nodes}"), format!("--ntasks={nodes}")]);
    INHERITED_REQUESTS.iter().for_each(|name| _ = srun.env_remove(name));
    srun.arg(env::current_exe()?).args(["slurm-task", "--port", &master.listen.port().to_string()]);
    srun.args(options.resources.arguments()).args(options.plugins.arguments()?);

    let step = JobStep::start(srun, &master.secret)?;
    step.await_workers(&master.address, nodes, interrupt)?;
    Ok((master.address.connect().map_err(io::Error::other)?, step))
}

impl JobStep {
    fn start(mut srun: Command, secret: &str) -> io::Result<Self> {
        let ((output, outlet), (sender, complaints)) = (io::pipe()?, mpsc::channel());
        // In a group of its own, it does not get the terminal's Ctrl-C, which is meant for one job.
        let spawned = srun.stdin(Stdio::piped()).stdout(outlet.try_clone()?).stderr(outlet).process_group(0).spawn();
        let srun = spawned.map_err(|cause| io::Error::other(format!("cannot run srun: {cause}")))?;
        // If this fails, `srun` has ended already, which its output will show.
        let _ = srun.stdin.as_ref().map(|mut pipe| writeln!(pipe, "{secret}"));
        thread::Builder::new().name("srun".to_owned()).spawn(move || relay(output, &sender))?;
        Ok(Self { srun, complaints })
    }

    fn await_workers(&self, master: &MasterAddress, nodes: usize, interrupt: &Interrupt) -> io::Result<()> {
        let (session, started) = (Context::new(master.connect().map_err(io::Error::other)?), Instant::now());
        loop {
            let joined = session.monitor().workers().map_err(io::Error::other)?.len();
            if joined >= nodes {
                return Ok(());
            }
            let problem = match self.complaints.recv_timeout(POLL_INTERVAL) {
                _ if interrupt.is_raised() => return Err(io::ErrorKind::Interrupted.into()),
                Ok(complaint) => complaint,
                Err(RecvTimeoutError::Disconnected) => "srun ended before its workers had joined".to_owned(),
                Err(RecvTimeoutError::Timeout) if started.elapsed() < JOIN_WAIT => continue,
                Err(RecvTimeoutError::Timeout) => {
                    format!("the workers of only {joined} of {nodes} nodes joined in {} s", JOIN_WAIT.as_secs())
                }
            };
            return Err(io::Error::other(problem));
        }
    }
}

impl Drop for JobStep {
    fn drop(&mut self) {
        drop(self.srun.stdin.take());
        let ended = std::iter::repeat_with(|| self.complaints.recv_timeout(LEAVE_WAIT)).find_map(Result::err);
        if ended == Some(RecvTimeoutError::Timeout) {
            // At this, `srun` has Slurm kill the step.
            let _ = kill_process(Pid::from_child(&self.srun), Signal::TERM);
        }
        let _ = self.srun.wait();
    }
}

/// Passes what `srun` and its tasks print on to standard error, but for complaints.
fn relay(output: PipeReader, complaints: &Sender<String>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        match line.strip_prefix(COMPLAINT) {
            Some(complaint) => _ = complaints.send(complaint.to_owned()),
            None if line.ends_with(NO_BINDING) => {}
            None => _ = writeln!(io::stderr(), "{line}"),
        }
    }
}

/// A task's side: the shell's master is where `srun` is, at the address that Slurm itself reaches that by.
pub fn master_address(port: u16) -> io::Result<String> {
    let host: Option<IpAddr> = variable("SLURM_LAUNCH_NODE_IPADDR");
    let host = host.ok_or_else(|| io::Error::other("SLURM_LAUNCH_NODE_IPADDR does not say where the shell is"))?;
    Ok(SocketAddr::new(host, port).to_string())
}

/// What was not asked for is what the job has on this node: its CPUs, and half of its memory.
pub fn allotted(asked: Resources) -> Resources {
    let cpus: Option<usize> = variable("SLURM_CPUS_ON_NODE");
    let by_cpu = || Some(variable::<u64>("SLURM_MEM_PER_CPU")? * cpus? as u64);
    // To Slurm, 0 means all of the node's.
    let mebibytes = variable("SLURM_MEM_PER_NODE").or_else(by_cpu).filter(|&mebibytes| mebibytes > 0);
    Resources { cores: asked.cores.or(cpus), memory: asked.memory.or(mebibytes.map(|size| (size << 20) / 2)) }
}

/// Tells the shell why this task cannot be a worker.
pub fn complain(problem: &io::Error) {
    let node = variable::<String>("SLURMD_NODENAME").unwrap_or_default();
    let _ = writeln!(io::stdout(), "{COMPLAINT}on the node {node}: {problem}");
}

fn variable<T: FromStr>(name: &str) -> Option<T> {
    env::var(name).ok()?.parse().ok()
}
