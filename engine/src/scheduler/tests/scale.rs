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

const SESSION: SessionId = SessionId(0);

#[test]
fn a_thousand_workers_get_their_tasks_where_their_input_is() {
    // Only a release build gives figures that are worth the full size.
    let most = if cfg!(debug_assertions) { 10_000 } else { 100_000 };
    for (workers, tasks) in [(10, most / 10), (1000, most / 10), (1000, most)] {
        let (mut scheduler, [cached, shuffled]) = (Scheduler::new(MAX_STEPS), [0, 1].map(RddId));
        for id in 0..workers {
            scheduler.handle(Event::WorkerJoined(WorkerId(id), offer(id, 4)));
        }
        let mut blobs = Blobs::default();
        let (codec, scatter) = (Toy::codec(&mut blobs), Toy::Scatter.ship(&mut blobs));
        let definitions = [
            (cached, Derivation::Parallelized(vec![Vec::new(); tasks])),
            (shuffled, Derivation::Shuffled { parent: cached, scatter, partitions: tasks }),
        ];
        let define = |(id, derivation)| Definition { id, derivation, codec, partitioner: None, is_borrowed: false };
        scheduler.handle(Event::ShellJoined(SESSION));
        scheduler.handle(Event::Request(SESSION, Request::Define(definitions.map(define).into(), blobs)));
        scheduler.handle(Event::Request(SESSION, Request::SetPersisted(cached, Some(Level::MEMORY))));

        let jobs = [(0, cached, "filling the cache"), (1, cached, "reading it"), (2, shuffled, "shuffling it")];
        let [filling, reading, shuffling] = jobs.map(|(id, rdd, what)| {
            let job = JobRequest { id: JobId(id), rdd, partitions: (0..tasks).collect(), action: Action::Collect };
            let started = Instant::now();
            let run = Run::of(&mut scheduler, job);
            let rate = run.placed.len() as f64 / started.elapsed().as_secs_f64();
            println!("{workers} workers, {tasks} partitions, {what}: {rate:.0} tasks a second");
            run
        });
        assert_eq!([filling.placed.len(), shuffling.placed.len()], [tasks, 2 * tasks]);
        assert!(filling.placed == reading.placed && filling.placed == shuffling.placed[..tasks]);
        assert_eq!(shuffling.locations, workers, "each worker is told once where the map output is");
        assert!(scheduler.workers.are_idle());
    }
}

#[derive(Default)]
struct Run {
    /// Where each task ran, by index.
    placed: Vec<(usize, WorkerId)>,
    locations: u64,
}

impl Run {
    fn of(scheduler: &mut Scheduler, job: JobRequest) -> Self {
        let mut events = VecDeque::from([Event::Request(SESSION, Request::Run(job, Blobs::default()))]);
        let mut run = Self::default();
        while let Some(event) = events.pop_front() {
            for (worker, order) in scheduler.handle(event).orders {
                run.locations += u64::from(matches!(order, Order::Locate(_)));
                let Order::Run(id, task, _) = order else { continue };
                let stored: Vec<_> = task.decode::<Task>().unwrap().stored_outputs().collect();
                let placed = stored.iter().map(|&block| (block, Some(Footprint::Memory(1 << 20)))).collect();
                events.push_back(Event::Report(worker, Report { stored, placed, ..Report::new(id) }));
                run.placed.push((id.index, worker));
            }
        }
        run.placed.sort_unstable();
        run
    }
}
