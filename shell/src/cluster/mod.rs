//! `rddsh master`, `rddsh worker`, `rddsh probe`, and how a shell finds them.

mod local;
mod slurm;

use std::{
    env,
    io::{self, ErrorKind},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use engine::{
    Master,
    net::{self, Link, Remote, Secret, SecretError},
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing::level_filters::LevelFilter;
use worker::Executor;

pub use self::{
    local::start_local,
    slurm::{JobStep, start_slurm},
};
use crate::options::{Plugins, Resources, Role};

/// A master that starts at the same moment is given this long to write the secret.
const SECRET_WAIT: Duration = Duration::from_secs(1);

/// Serves until SIGTERM or Ctrl-C.
#[tokio::main(flavor = "current_thread")]
pub async fn serve(role: &Role) -> io::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("shutting down");
    };
    match role {
        Role::Master { listen } => {
            start_logging(LevelFilter::INFO);
            serve_master(listen, stop).await
        }
        Role::Worker { master, listen, resources, plugins, attached } => {
            start_logging(if *attached { LevelFilter::OFF } else { LevelFilter::INFO });
            let master = if *attached { local::attach(master)? } else { remote(master)? };
            serve_worker(&master, listen.as_deref(), *resources, plugins, stop).await
        }
        Role::SlurmTask { port, resources, plugins } => {
            start_logging(LevelFilter::OFF);
            let serve = async {
                let master = local::attach(&slurm::master_address(*port)?)?;
                serve_worker(&master, None, slurm::allotted(*resources), plugins, stop).await
            };
            serve.await.inspect_err(slurm::complain)
        }
        Role::Probe { address } => probe(address).await,
    }
}

async fn serve_worker(
    master: &Remote,
    listen: Option<&str>,
    resources: Resources,
    plugins: &Plugins,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    worker::load_plugins(&plugins.paths)?;
    let budget = resources.budget_each(1);
    crate::allocator::keep_within(budget);
    worker::serve_cluster(&Executor::new(resources.cores(), budget)?, master, listen, stop).await
}

/// A whole handshake, since the system accepts connections even for a process that is frozen.
async fn probe(address: &str) -> io::Result<()> {
    let secret = Secret::read(&secret_file()?).map_err(io::Error::other)?;
    let link = Link::connect(address, &secret).await;
    link.map(drop).map_err(|cause| io::Error::other(format!("the probe of {address} failed: {cause}")))
}

async fn serve_master(listen: &str, stop: impl Future<Output = ()>) -> io::Result<()> {
    let file = secret_file()?;
    let secret = Secret::read_or_create(&file).map_err(io::Error::other)?;
    let unusable = |cause| io::Error::other(format!("cannot listen on {listen}: {cause}"));
    let listener = TcpListener::bind(listen).await.map_err(unusable)?;
    tracing::info!("listening on {} with the secret in {}", listener.local_addr()?, file.display());
    let (master, address) = Master::new(lang::MAX_STEPS);
    tokio::select! {
        () = master.run() => {}
        () = stop => {}
        never = net::serve(address, listener, secret) => match never {},
    }
    Ok(())
}

/// The master at `address`, with the secret that this user has.
pub fn remote(address: &str) -> io::Result<Remote> {
    let (file, started) = (secret_file()?, Instant::now());
    loop {
        match Secret::read(&file) {
            Ok(secret) => return Ok(Remote { address: address.to_owned(), secret }),
            Err(SecretError::Unreadable(_, cause))
                if cause.kind() == ErrorKind::NotFound && started.elapsed() < SECRET_WAIT =>
            {
                thread::sleep(SECRET_WAIT / 50);
            }
            Err(error) => {
                let advice = "a master writes its secret when it first starts, and other machines need a copy";
                return Err(io::Error::other(format!("cannot connect to the master at {address}: {error}; {advice}")));
            }
        }
    }
}

fn secret_file() -> io::Result<PathBuf> {
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let configuration = || path("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
    (path("RDDSH_SECRET_FILE").or_else(|| Some(configuration()?.join("rddsh/secret"))))
        .ok_or_else(|| io::Error::other("there is no home folder for the secret: set RDDSH_SECRET_FILE"))
}

fn start_logging(default: LevelFilter) {
    let level = env::var("RDDSH_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(default);
    let logger = tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(io::stderr);
    logger.log_internal_errors(false).init();
}
