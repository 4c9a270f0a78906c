//! The loop that feeds the scheduler and sends what it decides, and the links that shells and workers hold to it.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc as blocking,
    },
};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::{
    connection::{Connection, Disconnected},
    message::{Offer, Order, Reply, Report, Request, SessionId, WorkerId},
    scheduler::{Event, Scheduler},
};

pub struct Master {
    scheduler: Scheduler,
    inbox: UnboundedReceiver<Arrival>,
    shells: HashMap<SessionId, Replier>,
    workers: HashMap<WorkerId, UnboundedSender<Order>>,
}

type Replier = Box<dyn Fn(Reply) + Send>;

enum Arrival {
    Shell(SessionId, Replier),
    Worker(WorkerId, Offer, UnboundedSender<Order>),
    Event(Box<Event>),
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
                let _ = self.workers.get(&worker).map(|orders| orders.send(order));
            }
            for (session, reply) in outbox.replies {
                let is_last = matches!(reply, Reply::Dismissed(_));
                if let Some(shell) = self.shells.get(&session) {
                    shell(reply);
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
                match &*event {
                    Event::ShellLeft(id) => drop(self.shells.remove(id)),
                    Event::WorkerLost(id, ..) => drop(self.workers.remove(id)),
                    _ => {}
                }
                Some(*event)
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
        let (sender, replies) = blocking::channel();
        let seat = self.open_session(move |reply| _ = sender.send(Ok(reply)));
        Connection::new(move |request| seat.send(request), replies, None).welcomed()
    }

    pub fn join(&self, offer: Offer) -> WorkerLink {
        self.enrol(offer).1
    }

    pub(crate) fn open_session(&self, reply: impl Fn(Reply) + Send + 'static) -> Seat {
        let session = SessionId(self.next_id());
        self.send(Arrival::Shell(session, Box::new(reply)));
        Seat { master: self.clone(), session }
    }

    /// A worker gets a new identity every time that it joins.
    pub(crate) fn enrol(&self, offer: Offer) -> (WorkerId, WorkerLink) {
        let worker = WorkerId(self.next_id());
        let (sender, orders) = unbounded_channel();
        self.send(Arrival::Worker(worker, offer, sender));
        let inbox = self.0.inbox.clone();
        let reporter =
            Reporter::new(move |report| _ = inbox.send(Arrival::Event(Event::Report(worker, report).into())));
        (worker, WorkerLink { orders, reporter })
    }

    pub(crate) fn tell(&self, event: Event) {
        self.send(Arrival::Event(event.into()));
    }

    fn next_id(&self) -> u64 {
        self.0.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// If the master has gone, the sender learns of it when it next waits for a message.
    fn send(&self, arrival: Arrival) {
        let _ = self.0.inbox.send(arrival);
    }
}

/// An open session. Dropping it frees all that the session holds.
pub(crate) struct Seat {
    master: MasterAddress,
    pub session: SessionId,
}

impl Seat {
    pub fn send(&self, request: Request) {
        self.master.tell(Event::Request(self.session, request));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.master.tell(Event::ShellLeft(self.session));
    }
}

/// A worker's end of its link to the master. The orders end when the master stops.
pub struct WorkerLink {
    pub orders: UnboundedReceiver<Order>,
    pub reporter: Reporter,
}

#[derive(Clone)]
pub struct Reporter(Arc<dyn Fn(Report) + Send + Sync>);

impl Reporter {
    pub(crate) fn new(send: impl Fn(Report) + Send + Sync + 'static) -> Self {
        Self(Arc::new(send))
    }

    pub fn send(&self, report: Report) {
        self.0(report);
    }
}
