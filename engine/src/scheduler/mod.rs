//! Decides what runs where. It is handed events and returns messages, and has no socket, thread or clock.

mod job;
mod session;
mod workers;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::{session::Session, workers::Workers};
use crate::message::{Offer, Order, Reply, Report, Request, SessionId, WorkerId};

pub struct Scheduler {
    max_steps: usize,
    workers: Workers,
    sessions: BTreeMap<SessionId, Session>,
}

#[derive(Debug)]
pub enum Event {
    ShellJoined(SessionId),
    Request(SessionId, Request),
    ShellLeft(SessionId),
    WorkerJoined(WorkerId, Offer),
    Report(WorkerId, Report),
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
        Self { max_steps, workers: Workers::default(), sessions: BTreeMap::new() }
    }

    pub fn handle(&mut self, event: Event) -> Outbox {
        let mut outbox = Outbox::default();
        match event {
            Event::ShellJoined(id) => {
                self.sessions.insert(id, Session::new(id, self.max_steps));
                outbox.replies.push((id, Reply::Welcome { cores: self.workers.cores() }));
            }
            Event::Request(id, request) => self.serve(id, request, &mut outbox),
            Event::ShellLeft(id) => self.close(id, &mut outbox),
            Event::WorkerJoined(id, offer) => self.workers.add(id, offer),
            Event::Report(worker, report) => self.record(worker, report, &mut outbox),
        }
        self.launch_tasks(&mut outbox);
        outbox
    }

    fn serve(&mut self, id: SessionId, request: Request, outbox: &mut Outbox) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        // A shell checks its lineage itself, so one that sends a bad request cannot be trusted with the next.
        if let Err(error) = session.serve(request, outbox) {
            self.close(id, outbox);
            outbox.replies.push((id, Reply::Dismissed(error.to_string())));
        }
    }

    fn close(&mut self, id: SessionId, outbox: &mut Outbox) {
        if let Some(session) = self.sessions.remove(&id) {
            session.close(outbox);
        }
    }

    fn record(&mut self, worker: WorkerId, report: Report, outbox: &mut Outbox) {
        if !self.workers.finish(worker, report.task) {
            return;
        }
        let mut session = self.sessions.get_mut(&report.task.session);
        for &block in &report.stored {
            if !session.as_mut().is_some_and(|session| session.record_block(block, worker)) {
                outbox.orders.push((worker, Order::Free(block.storage)));
            }
        }
        if let Some(session) = session {
            session.finish_task(report, outbox);
        }
    }

    /// Fills free slots in rounds of one for each worker, which spreads a small job over the cluster.
    fn launch_tasks(&mut self, outbox: &mut Outbox) {
        let mut candidates = self.workers.with_free_slots();
        while !candidates.is_empty() {
            candidates.retain(|&worker| self.launch_task(worker, outbox) && self.workers.has_free_slot(worker));
        }
    }

    /// Gives a slot to the session that uses the fewest, of those that have a task for it.
    fn launch_task(&mut self, worker: WorkerId, outbox: &mut Outbox) -> bool {
        let mut sessions: Vec<&mut Session> = self.sessions.values_mut().collect();
        sessions.sort_by_key(|session| session.running_tasks());
        let launched = sessions.into_iter().find_map(|session| session.launch_task(worker, &self.workers, outbox));
        launched.inspect(|&task| self.workers.start(worker, task)).is_some()
    }
}
