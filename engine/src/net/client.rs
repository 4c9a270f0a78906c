//! How shells and workers reach a master in another process.

use std::{io::ErrorKind, sync::mpsc as blocking, thread, time::Duration};

use tokio::{
    sync::mpsc::unbounded_channel,
    time::{Instant, sleep},
};

use super::{Bulletin, Caller, Link, LinkError, Secret};
use crate::{
    connection::{Connection, Disconnected},
    master::{Reporter, WorkerLink},
    message::Offer,
};

/// A master that refuses connections may be starting, and is given this long.
const STARTUP_GRACE: Duration = Duration::from_secs(2);
const REDIAL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Remote {
    /// A host and a port.
    pub address: String,
    pub secret: Secret,
}

impl Remote {
    /// Opens a session, and waits for the master's welcome.
    pub fn connect(self) -> Result<Connection, Disconnected> {
        self.open_session().welcomed()
    }

    /// Returns at once. The link has a thread of its own, so that heartbeats go on while the shell computes.
    pub(crate) fn open_session(self) -> Connection {
        let (requester, requests) = unbounded_channel();
        let (replier, replies) = blocking::channel();
        let remote = self.clone();
        thread::spawn(move || {
            let talk = async {
                let mut link = self.dial().await.map_err(|error| error.to_string())?;
                let lost = |error| format!("lost the master at {}: {error}", self.address);
                link.send(&Caller::Shell).await.map_err(lost)?;
                link.relay(requests, |reply| _ = replier.send(Ok(reply))).await.map_err(lost)
            };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            if let Err(cause) = runtime.map_err(|error| error.to_string()).and_then(|runtime| runtime.block_on(talk)) {
                let _ = replier.send(Err(Disconnected(cause)));
            }
        });
        Connection::new(move |request| _ = requester.send(request), replies, Some(remote))
    }

    pub async fn dial(&self) -> Result<Link, Unreachable> {
        let deadline = Instant::now() + STARTUP_GRACE;
        loop {
            match Link::connect(&self.address, &self.secret).await {
                Err(LinkError::Io(error))
                    if error.kind() == ErrorKind::ConnectionRefused && Instant::now() < deadline =>
                {
                    sleep(REDIAL_INTERVAL).await;
                }
                outcome => return outcome.map_err(|cause| Unreachable { address: self.address.clone(), cause }),
            }
        }
    }
}

impl Link {
    /// Joins the master at the other end as a worker, which `work` runs. It leaves in good order when `stop` ends.
    pub async fn join<F: Future<Output = ()>>(
        mut self,
        offer: Offer,
        work: impl FnOnce(WorkerLink) -> F,
        stop: impl Future<Output = ()>,
    ) -> Result<(), LinkError> {
        self.send(&Caller::Worker(offer)).await?;
        let (commander, orders) = unbounded_channel();
        let (sender, bulletins) = unbounded_channel();
        // Tasks that still run must not keep the link open.
        let weak = sender.downgrade();
        let reporter = Reporter::new(move |report| {
            let _ = weak.upgrade().map(|sender| sender.send(Bulletin::Report(Box::new(report))));
        });
        let relaying = self.relay(bulletins, move |order| _ = commander.send(order));
        let leaving = async move {
            stop.await;
            let _ = sender.send(Bulletin::Leaving);
            drop(sender);
            std::future::pending().await
        };
        let linked = async {
            tokio::select! {
                outcome = relaying => outcome,
                never = leaving => never,
            }
        };
        // The orders end with the link, and then so does the work.
        tokio::join!(linked, work(WorkerLink { orders, reporter })).0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot connect to the master at {address}: {cause}")]
pub struct Unreachable {
    address: String,
    cause: LinkError,
}
