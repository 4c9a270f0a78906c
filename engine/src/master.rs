//! The loop that feeds the scheduler and sends what it decides, and the links that shells and workers hold to it.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self as blocking, RecvTimeoutError},
    },
    time::Duration,
};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::{
    message::{Offer, Order, Reply, Report, Request, SessionId, WorkerId},
    scheduler::{Event, Scheduler},
};

pub struct Master {
    scheduler: Scheduler,
    inbox: UnboundedReceiver<Arrival>,
    shells: HashMap<SessionId, blocking::Sender<Reply>>,
    workers: HashMap<WorkerId, UnboundedSender<Order>>,
}

enum Arrival {
    Shell(SessionId, blocking::Sender<Reply>),
    Worker(WorkerId, Offer, UnboundedSender<Order>),
    Event(Event),
    Stop,
}

impl Master {
    /// `max_steps` is the most that workers fuse into one loop.
    pub fn new(max_steps: usize) -> (Self, MasterAddress) {
        let (sender, inbox) = unbounded_channel();
        let scheduler = Scheduler::new(max_steps);
        let address = MasterAddress(Arc::new(Door { inbox: sender, next_id: AtomicU64::new(0) }));
        (Self { scheduler, inbox, shells: HashMap::new(), workers: HashMap::new() }, address)
    }

    /// Serves until its address and every connection are dropped.
    pub async fn run(mut self) {
        while let Some(event) = self.next_event().await {
            let outbox = self.scheduler.handle(event);
            // A send fails only if the other end has gone, and then it has no use for the message.
            for (worker, order) in outbox.orders {
                let _ = self.workers[&worker].send(order);
            }
            for (session, reply) in outbox.replies {
                let is_last = matches!(reply, Reply::Dismissed(_));
                if let Some(shell) = self.shells.get(&session) {
                    let _ = shell.send(reply);
                }
                if is_last {
                    self.shells.remove(&session);
                }
            }
        }
    }

    async fn next_event(&mut self) -> Option<Event> {
        match self.inbox.recv().await? {
            Arrival::Shell(id, replies) => {
                self.shells.insert(id, replies);
                Some(Event::ShellJoined(id))
            }
            Arrival::Worker(id, offer, orders) => {
                self.workers.insert(id, orders);
                Some(Event::WorkerJoined(id, offer))
            }
            Arrival::Event(event) => {
                if let Event::ShellLeft(id) = &event {
                    self.shells.remove(id);
                }
                Some(event)
            }
            Arrival::Stop => None,
        }
    }
}

/// Lets shells and workers reach a master in this process.
#[derive(Clone)]
pub struct MasterAddress(Arc<Door>);

struct Door {
    inbox: UnboundedSender<Arrival>,
    next_id: AtomicU64,
}

impl Drop for Door {
    fn drop(&mut self) {
        let _ = self.inbox.send(Arrival::Stop);
    }
}

impl MasterAddress {
    /// Opens a session. It waits for the master, which must run on another thread.
    pub fn connect(&self) -> Result<Connection, Disconnected> {
        let session = SessionId(self.next_id());
        let (sender, replies) = blocking::channel();
        self.send(Arrival::Shell(session, sender));
        let Ok(Reply::Welcome { cores }) = replies.recv() else { return Err(Disconnected) };
        Ok(Connection { master: self.clone(), session, replies, cores })
    }

    pub fn join(&self, offer: Offer) -> WorkerLink {
        let worker = WorkerId(self.next_id());
        let (sender, orders) = unbounded_channel();
        self.send(Arrival::Worker(worker, offer, sender));
        WorkerLink { orders, reporter: Reporter { worker, inbox: self.0.inbox.clone() } }
    }

    fn next_id(&self) -> u64 {
        self.0.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// If the master has gone, the sender learns of it when it next waits for a message.
    fn send(&self, arrival: Arrival) {
        let _ = self.0.inbox.send(arrival);
    }
}

/// A shell's end of its link to the master. Dropping it frees all that the session holds.
pub struct Connection {
    master: MasterAddress,
    session: SessionId,
    replies: blocking::Receiver<Reply>,
    cores: usize,
}

impl Connection {
    pub(crate) fn cores(&self) -> usize {
        self.cores
    }

    pub(crate) fn send(&self, request: Request) {
        self.master.send(Arrival::Event(Event::Request(self.session, request)));
    }

    pub(crate) fn receive(&self, patience: Duration) -> Result<Option<Reply>, Disconnected> {
        match self.replies.recv_timeout(patience) {
            Ok(reply) => Ok(Some(reply)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Disconnected),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.master.send(Arrival::Event(Event::ShellLeft(self.session)));
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the connection to the master is closed")]
pub struct Disconnected;

/// A worker's end of its link to the master. The orders end when the master stops.
pub struct WorkerLink {
    pub orders: UnboundedReceiver<Order>,
    pub reporter: Reporter,
}

#[derive(Clone)]
pub struct Reporter {
    worker: WorkerId,
    inbox: UnboundedSender<Arrival>,
}

impl Reporter {
    pub fn send(&self, report: Report) {
        let _ = self.inbox.send(Arrival::Event(Event::Report(self.worker, report)));
    }
}
