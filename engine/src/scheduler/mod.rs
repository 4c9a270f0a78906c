//! Decides what runs where. It is handed events and returns messages, and has no socket, thread or clock.

mod copier;
mod exposure;
mod job;
mod registry;
mod session;
mod shipments;
mod workers;

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use self::{registry::Registry, session::Session, workers::Workers};
use crate::message::{Offer, Order, Reply, Report, Request, SessionId, WorkerId};

/// The time from one [`Event::Tick`] to the next, which is all that the scheduler knows of time.
pub const TICK: Duration = Duration::from_millis(100);

pub struct Scheduler {
    max_steps: usize,
    workers: Workers,
    sessions: BTreeMap<SessionId, Session>,
    registry: Registry,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "most events are reports")]
pub enum Event {
    ShellJoined(SessionId),
    Request(SessionId, Request),
    ShellLeft(SessionId),
    WorkerJoined(WorkerId, Offer),
    Report(WorkerId, Report),
    /// With the cause, for the user.
    WorkerLost(WorkerId, Loss, String),
    Tick,
}

#[derive(Clone, Copy, Debug)]
pub enum Loss {
    /// Its process ended without warning, which a task may have caused.
    Crashed,
    /// It fell silent, or its link failed.
    CutOff,
    Left,
}

/// The messages to send after an event.
#[derive(Debug, Default)]
pub struct Outbox {
    pub orders: Vec<(WorkerId, Order)>,
    pub replies: Vec<(SessionId, Reply)>,
}

impl Scheduler {
    /// `max_steps` is the most that workers fuse into one loop.
    pub fn new(max_steps: usize) -> Self {
        assert!(max_steps >= 3, "a loop needs a step between its two ends");
        Self { max_steps, workers: Workers::default(), sessions: BTreeMap::new(), registry: Registry::new() }
    }

    pub fn handle(&mut self, event: Event) -> Outbox {
        let mut outbox = Outbox::default();
        match event {
            Event::ShellJoined(id) => {
                self.sessions.insert(id, Session::new(id, self.max_steps));
                outbox.replies.push((id, Reply::Cores(self.workers.cores())));
            }
            Event::Request(id, request) => self.serve(id, request, &mut outbox),
            Event::ShellLeft(id) => self.close(id, &mut outbox),
            Event::WorkerJoined(id, offer) => {
                self.workers.add(id, offer);
                self.sessions.values_mut().for_each(Session::replicate_again);
                outbox.replies.extend(self.sessions.keys().map(|&id| (id, Reply::Cores(self.workers.cores()))));
            }
            Event::WorkerLost(id, loss, cause) => {
                let name = self.workers.name(id);
                self.workers.remove(id);
                self.registry.directory.lose(id);
                for session in self.sessions.values_mut() {
                    session.lose_worker(id, &name, loss, &cause, &mut outbox);
                }
            }
            Event::Tick => self.sessions.values_mut().for_each(|session| session.tick(&self.workers, &mut outbox)),
            Event::Report(worker, report) => self.record(worker, report, &mut outbox),
        }
        self.sessions.values_mut().for_each(|session| session.launch_copies(&mut self.workers, &mut outbox));
        self.launch_tasks(&mut outbox);
        self.registry.decide_frees(|storage| self.sessions.values().any(|session| session.uses(storage)), &mut outbox);
        outbox
    }

    fn serve(&mut self, id: SessionId, request: Request, outbox: &mut Outbox) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        // A shell checks its lineage itself, so one that sends a bad request cannot be trusted with the next.
        if let Err(error) = session.serve(request, &self.workers, &mut self.registry, outbox) {
            self.close(id, outbox);
            outbox.replies.push((id, Reply::Dismissed(error.to_string())));
        }
    }

    fn close(&mut self, id: SessionId, outbox: &mut Outbox) {
        if let Some(session) = self.sessions.remove(&id) {
            session.close(outbox);
            self.registry.note_departure(id);
        }
    }

    fn record(&mut self, worker: WorkerId, report: Report, outbox: &mut Outbox) {
        if !self.workers.finish(worker, report.task) {
            return;
        }
        self.registry.directory.overhear(worker, &report);
        for (&id, session) in &mut self.sessions {
            session.slot_freed(worker);
            // A task may evict the blocks of any session, and restore those that its own shares with others.
            if id != report.task.session {
                session.overhear(worker, &report);
            }
        }
        match self.sessions.get_mut(&report.task.session) {
            Some(session) => session.record(worker, report, &self.workers, outbox),
            None => outbox.orders.extend(report.stored.iter().map(|block| (worker, Order::Free(block.storage)))),
        }
    }

    /// Gives each free slot to the session that uses the fewest, of those that have a task for it.
    fn launch_tasks(&mut self, outbox: &mut Outbox) {
        let mut sessions: Vec<&mut Session> = self.sessions.values_mut().collect();
        while let Some(neediest) = (0..sessions.len()).min_by_key(|&at| sessions[at].running_tasks()) {
            match sessions[neediest].launch_task(&self.workers, outbox) {
                Some((worker, task)) => self.workers.start(worker, task),
                None => _ = sessions.remove(neediest),
            }
        }
    }
}
