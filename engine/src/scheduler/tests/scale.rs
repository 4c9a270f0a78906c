//! Large clusters, whose workers answer at once. With `--nocapture` this shows how fast tasks are placed.

use std::{collections::VecDeque, time::Instant};

use super::{
    cluster::{MAX_STEPS, offer},
    toy::Toy,
};
use crate::{
    message::{JobId, JobRequest, Request},
    scheduler::{Event, Scheduler},
    *,
};

#[test]
fn a_thousand_workers_get_a_hundred_thousand_tasks_where_their_input_is() {
    for (workers, tasks) in [(10, 10_000), (10, 100_000), (1000, 100_000)] {
        let (mut scheduler, session, rdd) = (Scheduler::new(MAX_STEPS), SessionId(0), RddId(0));
        for id in 0..workers {
            scheduler.handle(Event::WorkerJoined(WorkerId(id), offer(id, 4)));
        }
        let mut blobs = Blobs::default();
        let derivation = Derivation::Parallelized(vec![Vec::new(); tasks]);
        let definition = Definition { id: rdd, derivation, codec: Toy::codec(&mut blobs), partitioner: None };
        scheduler.handle(Event::ShellJoined(session));
        scheduler.handle(Event::Request(session, Request::Define(vec![definition], blobs)));
        scheduler.handle(Event::Request(session, Request::SetPersisted(rdd, Some(crate::Level::MEMORY))));

        let placements = [(0, "filling the cache"), (1, "reading it")].map(|(id, what)| {
            let job = JobRequest { id: JobId(id), rdd, partitions: (0..tasks).collect(), action: Action::Collect };
            let started = Instant::now();
            let placed = run(&mut scheduler, Event::Request(session, Request::Run(job, Blobs::default())));
            let rate = tasks as f64 / started.elapsed().as_secs_f64();
            println!("{workers} workers, {tasks} tasks, {what}: {rate:.0} tasks a second");
            placed
        });
        assert_eq!(placements[0].len(), tasks);
        assert!(placements[0] == placements[1] && scheduler.workers.are_idle());
    }
}

/// Returns where each task ran, by index.
fn run(scheduler: &mut Scheduler, start: Event) -> Vec<(usize, WorkerId)> {
    let (mut events, mut placed) = (VecDeque::from([start]), Vec::new());
    while let Some(event) = events.pop_front() {
        for (worker, order) in scheduler.handle(event).orders {
            let Order::Run(id, task, _) = order else { continue };
            let stored = task.decode::<Task>().unwrap().caches().collect();
            events.push_back(Event::Report(worker, Report { stored, ..Report::new(id) }));
            placed.push((id.index, worker));
        }
    }
    placed.sort_unstable();
    placed
}
