//! A scheduler with pretend workers and shells. A test decides when each task runs and when its report arrives.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::toy::{self, Toy};
use crate::{
    message::{JobId, JobRequest, Reply, Request, WorkerId},
    scheduler::{Event, Loss, Scheduler},
    *,
};

/// The fault of a task whose input was evicted or damaged. A job ends with it after too many of those.
pub const MISSING_INPUT: usize = usize::MAX - 1;

pub const MAX_STEPS: usize = 5;

pub struct Cluster {
    pub scheduler: Scheduler,
    /// Tasks that were sent to a worker and have not run yet.
    pub launched: Vec<Launched>,
    /// The buckets of every block. A cached partition has one.
    pub blocks: BTreeMap<(BlockId, WorkerId), Vec<Vec<u64>>>,
    /// With the number of sessions that need each.
    pub blobs: HashMap<(WorkerId, BlobId), (Batch, usize)>,
    pub atlases: BTreeMap<WorkerId, Atlas>,
    /// Copies that were ordered and have not been made yet.
    pub copying: Vec<(WorkerId, TaskId, Copying)>,
    freed: BTreeSet<StorageId>,
    pub blobs_sent: usize,
    pub steps_run: usize,
    pub cache_has_room: bool,
    /// Those of `blocks` that were evicted or damaged, whether or not the scheduler has heard of it.
    pub spoilt: BTreeSet<(BlockId, WorkerId)>,
    /// A task that was planned before such a block was given up is not told where to find it.
    pub ever_spoilt: BTreeSet<BlockId>,
    pub fetches_fail: bool,
    /// Whether or not the scheduler has heard of it.
    pub dead: BTreeSet<WorkerId>,
    pub replies: BTreeMap<SessionId, Vec<Reply>>,
    next_id: u64,
}

pub struct Launched {
    pub worker: WorkerId,
    pub id: TaskId,
    pub task: Task,
    pub fetches: Vec<Fetch>,
    pub cancelled: bool,
}

/// Where a task runs, and what it was told to fetch.
type Place<'a> = (WorkerId, &'a [Fetch]);

/// What a shell heard of one job.
#[derive(Debug, Default, PartialEq)]
pub struct Heard {
    pub partitions: Vec<Vec<u64>>,
    pub faults: Vec<usize>,
    /// A step and a partition, for each time that one was counted as run.
    pub updates: Vec<(Closure, usize)>,
    pub notices: Vec<String>,
    pub abandoned: Option<String>,
    pub finished: usize,
    pub total: usize,
    pub ended: bool,
}

pub fn offer(id: u64, cores: usize) -> Offer {
    Offer { host: id.to_string(), address: format!("host{id}"), cores }
}

impl Cluster {
    /// Worker `n` is on the host called `n`.
    pub fn new(cores: &[usize]) -> Self {
        let mut scheduler = Scheduler::new(MAX_STEPS);
        for (id, &cores) in (0..).zip(cores) {
            scheduler.handle(Event::WorkerJoined(WorkerId(id), offer(id, cores)));
        }
        Self {
            scheduler,
            launched: Vec::new(),
            blocks: BTreeMap::new(),
            blobs: HashMap::new(),
            atlases: BTreeMap::new(),
            copying: Vec::new(),
            freed: BTreeSet::new(),
            blobs_sent: 0,
            steps_run: 0,
            cache_has_room: true,
            spoilt: BTreeSet::new(),
            ever_spoilt: BTreeSet::new(),
            fetches_fail: false,
            dead: BTreeSet::new(),
            replies: BTreeMap::new(),
            next_id: 0,
        }
    }

    pub fn open_session(&mut self) -> SessionId {
        let session = SessionId(self.next_id());
        self.handle(Event::ShellJoined(session));
        session
    }

    pub fn define(&mut self, session: SessionId, derive: impl FnOnce(&mut Blobs) -> Derivation) -> RddId {
        let (id, mut blobs) = (RddId(self.next_id()), Blobs::default());
        let (derivation, codec) = (derive(&mut blobs), Toy::codec(&mut blobs));
        self.request(
            session,
            Request::Define(vec![Definition { id, derivation, codec, partitioner: None, is_borrowed: false }], blobs),
        );
        id
    }

    pub fn start(&mut self, session: SessionId, rdd: RddId, partitions: &[usize]) -> JobId {
        self.start_as(Request::Run, session, rdd, partitions)
    }

    pub fn start_as(
        &mut self,
        how: fn(JobRequest, Blobs) -> Request,
        session: SessionId,
        rdd: RddId,
        partitions: &[usize],
    ) -> JobId {
        let id = JobId(self.next_id());
        let job = JobRequest { id, rdd, partitions: partitions.to_vec(), action: Action::Collect };
        self.request(session, how(job, Blobs::default()));
        id
    }

    pub fn request(&mut self, session: SessionId, request: Request) {
        self.handle(Event::Request(session, request));
    }

    pub fn heard(&self, session: SessionId, job: JobId) -> Heard {
        let mut heard = Heard::default();
        for reply in &self.replies[&session] {
            let Reply::Job(id, news) = reply else { continue };
            if *id != job {
                continue;
            }
            assert!(!heard.ended, "{news:?} came after the end");
            match news {
                &JobNews::Progress { finished, total, .. } => (heard.finished, heard.total) = (finished, total),
                JobNews::Output(output, _) => {
                    heard.partitions.extend(output.batches.iter().map(|batch| batch.to_vec()));
                    heard
                        .updates
                        .extend(output.updates.iter().map(|update| update.decode::<(Closure, usize)>().unwrap()));
                }
                JobNews::Notice(notice) => heard.notices.push(notice.clone()),
                JobNews::Abandoned(reason) => heard.abandoned = Some(reason.clone()),
                JobNews::Failed(fault) => heard.faults.push(fault.decode().unwrap()),
                JobNews::Ended => heard.ended = true,
            }
        }
        heard
    }

    pub fn handle(&mut self, event: Event) {
        let outbox = self.scheduler.handle(event);
        for (worker, order) in outbox.orders {
            if !self.dead.contains(&worker) {
                self.obey(worker, order);
            }
        }
        for (session, reply) in outbox.replies {
            self.replies.entry(session).or_default().push(reply);
        }
    }

    pub fn join(&mut self, id: u64, cores: usize) {
        self.handle(Event::WorkerJoined(WorkerId(id), offer(id, cores)));
    }

    /// Ends a worker, and does not tell the scheduler.
    pub fn kill(&mut self, worker: WorkerId) {
        self.dead.insert(worker);
        self.atlases.remove(&worker);
        self.copying.retain(|&(at, ..)| at != worker);
        self.launched.retain(|task| task.worker != worker);
        self.blocks.retain(|&(_, at), _| at != worker);
        self.blobs.retain(|&(at, _), _| at != worker);
    }

    pub fn lose(&mut self, worker: WorkerId, loss: Loss) {
        self.kill(worker);
        self.handle(Event::WorkerLost(worker, loss, "it went".to_owned()));
    }

    pub fn tick(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.handle(Event::Tick));
    }

    /// Runs one of the launched tasks, and delivers its report.
    pub fn finish(&mut self, position: usize) {
        let (worker, report) = self.execute(position);
        self.handle(Event::Report(worker, report));
    }

    pub fn finish_all(&mut self) {
        while !self.launched.is_empty() || !self.copying.is_empty() {
            self.step();
        }
    }

    /// Makes the oldest copy, or else runs the oldest task.
    pub fn step(&mut self) {
        let (worker, report) = if self.copying.is_empty() { self.execute(0) } else { self.copy(0) };
        self.handle(Event::Report(worker, report));
    }

    pub fn copy(&mut self, position: usize) -> (WorkerId, Report) {
        let (worker, id, Copying { block, checksum, holder, .. }) = self.copying.remove(position);
        let Some(buckets) = self.blocks.get(&(block, holder)).cloned() else { return (worker, Report::new(id)) };
        self.blocks.insert((block, worker), buckets);
        (worker, Report { stored: vec![block], checksum, ..Report::new(id) })
    }

    /// Runs one of the launched tasks. It fails if it was cancelled.
    pub fn execute(&mut self, position: usize) -> (WorkerId, Report) {
        let Launched { worker, id, task, fetches, cancelled } = self.launched.remove(position);
        let mut report = Report::new(id);
        let freed = task.segments.iter().flat_map(Segment::sources).find_map(|source| match *source {
            Source::Cached(block) if self.freed.contains(&block.storage) => Some(block),
            _ => None,
        });
        if let Some(block) = freed {
            report.setback = Some(Setback::Lost { holder: None, blocks: vec![block], damage: None });
            return (worker, report);
        }
        if let Some(fetch) = fetches.iter().find(|fetch| self.fetches_fail || self.dead.contains(&fetch.holder)) {
            report.unfetched = Some(Unfetched { holder: fetch.holder, cause: "no route".to_owned() });
            return (worker, report);
        }
        if let Some((block, holder)) = self.spoilt_input((worker, &fetches), &task) {
            report.setback = Some(Setback::Lost { holder: Some(holder), blocks: vec![block], damage: None });
            report.fault = Some(Opaque::encode(&MISSING_INPUT));
            return (worker, report);
        }
        let outcome = if cancelled { Err(usize::MAX) } else { self.run_task((worker, &fetches), &task, &mut report) };
        report.fault = outcome.err().map(|fault| Opaque::encode(&fault));
        (worker, report)
    }

    pub fn assert_empty(&self) {
        assert!(self.scheduler.sessions.values().all(|session| session.is_empty()));
        assert!(self.scheduler.workers.are_idle() && self.atlases.values().all(Atlas::is_empty));
        assert_eq!((self.launched.len(), self.blocks.len(), self.blobs.len()), (0, 0, 0));
    }

    fn obey(&mut self, worker: WorkerId, order: Order) {
        match order {
            Order::Keep(blobs) => {
                self.blobs_sent += blobs.len();
                for blob in blobs {
                    self.blobs.entry((worker, blob.id)).or_insert((blob.content, 0)).1 += 1;
                }
            }
            Order::Forget(blobs) => {
                for blob in blobs {
                    let (content, users) = self.blobs.remove(&(worker, blob)).expect("only kept blobs are forgotten");
                    if users > 1 {
                        self.blobs.insert((worker, blob), (content, users - 1));
                    }
                }
            }
            Order::Locate(locations) => self.atlases.entry(worker).or_default().learn(locations),
            Order::Copy(id, copying) => self.copying.push((worker, id, copying)),
            Order::Run(id, task, inputs) => {
                let fetches = self.atlases.entry(worker).or_default().fetches(inputs);
                let task: Task = task.decode().unwrap();
                // No task is launched before its inputs exist.
                let sources = task.segments.iter().flat_map(Segment::sources);
                let can_fetch = fetches.iter().all(|fetch| !self.dead.contains(&fetch.holder))
                    && self.spoilt_input((worker, &fetches), &task).is_none();
                for source in sources.filter(|source| can_fetch && !matches!(source, Source::Segment(_))) {
                    self.read((worker, &fetches), source, &[]);
                }
                for table in &task.tables {
                    for partition in 0..table.maps {
                        let block = BlockId { storage: table.storage, partition };
                        let fetch = self.atlases[&worker].fetch(Piece { block, bucket: Some(0) });
                        let holder = fetch.map_or(worker, |fetch| fetch.holder);
                        assert!(
                            self.dead.contains(&holder)
                                || self.ever_spoilt.contains(&block)
                                || self.blocks.contains_key(&(block, holder))
                        );
                    }
                }
                self.launched.push(Launched { worker, id, task, fetches, cancelled: false });
            }
            Order::Cancel(id) => {
                self.launched.iter_mut().filter(|task| task.id == id).for_each(|task| task.cancelled = true);
            }
            Order::Free(storage) => {
                self.freed.insert(storage);
                self.atlases.entry(worker).or_default().forget(storage);
                self.blocks.retain(|&(block, at), _| (block.storage, at) != (storage, worker));
            }
        }
    }

    fn spoilt_input(&self, (worker, fetches): Place, task: &Task) -> Option<(BlockId, WorkerId)> {
        let blocks = task.segments.iter().flat_map(Segment::sources).flat_map(|source| match *source {
            Source::Cached(block) => vec![block],
            Source::Shuffle { storage, maps, .. } => {
                (0..maps).map(|partition| BlockId { storage, partition }).collect()
            }
            _ => Vec::new(),
        });
        let fetch_of = |block| fetches.iter().find(|fetch| fetch.pieces.iter().any(|piece| piece.block == block));
        let mut copies = blocks.map(|block| (block, fetch_of(block).map_or(worker, |fetch| fetch.holder)));
        let is_absent =
            |copy: &(BlockId, WorkerId)| self.ever_spoilt.contains(&copy.0) && !self.blocks.contains_key(copy);
        copies.find(|copy| self.spoilt.contains(copy) || is_absent(copy))
    }

    fn run_task(&mut self, place @ (worker, _): Place, task: &Task, report: &mut Report) -> Result<(), usize> {
        let mut written = Vec::new();
        for segment in &task.segments {
            let records = self.run_segment(place, segment, &written)?;
            let counted = segment.steps[1..segment.steps.len() - 1].iter().filter(|_| !segment.is_recovery);
            report.output.updates.extend(counted.map(|step| Opaque::encode(&(step.closure, step.partition))));
            let block = match segment.sink {
                Sink::Cache(block, _) if self.cache_has_room => Some((block, 1)),
                Sink::Shuffle { block, buckets } => Some((block, buckets)),
                _ => None,
            };
            if let Some((block, buckets)) = block {
                self.blocks.insert((block, worker), (0..buckets).map(|n| toy::bucket(&records, n, buckets)).collect());
                self.spoilt.remove(&(block, worker));
                report.stored.push(block);
                report.placed.push((block, Some(Footprint::Memory(0))));
            }
            if segment.sink == Sink::Driver {
                report.output.batches.push(records.as_slice().into());
            }
            written.push(records);
        }
        Ok(())
    }

    fn run_segment(
        &mut self,
        place @ (worker, _): Place,
        segment: &Segment,
        written: &[Vec<u64>],
    ) -> Result<Vec<u64>, usize> {
        let blob = |id| &self.blobs[&(worker, id)].0;
        let load = |step: &Step| (Toy::load(blob(step.closure.code), blob(step.closure.captures)), step.partition);
        let steps: Vec<_> = segment.steps.iter().map(load).collect();
        let [(Toy::Read, _), narrow @ .., (Toy::Write | Toy::Scatter, _)] = &steps[..] else { panic!("{steps:?}") };
        assert!(steps.len() <= MAX_STEPS);
        self.steps_run += narrow.len();

        let read = |sources: &Vec<_>| sources.iter().flat_map(|source| self.read(place, source, written)).collect();
        let mut inputs = segment.inputs.iter().map(read);
        let mut records: Vec<u64> = inputs.next().unwrap();
        for &(step, partition) in narrow {
            records = step.apply(partition, &records, &Vec::from_iter(inputs.by_ref().take(step.sides())))?;
        }
        assert_eq!(inputs.next(), None);
        Ok(records)
    }

    fn read(&self, (worker, fetches): Place, source: &Source, written: &[Vec<u64>]) -> Vec<u64> {
        let bucket = |block, bucket: Option<usize>| {
            let fetch = fetches.iter().find(|fetch| fetch.pieces.contains(&Piece { block, bucket }));
            let buckets = self.blocks.get(&(block, fetch.map_or(worker, |fetch| fetch.holder)));
            buckets.expect("a block is where a task is told that it is")[bucket.unwrap_or(0)].clone()
        };
        match *source {
            Source::Split(ref place) => place.decode().unwrap(),
            Source::Parallelized(ref ids) => ids.iter().flat_map(|&id| self.blobs[&(worker, id)].0.to_vec()).collect(),
            Source::Cached(block) => bucket(block, None),
            Source::Shuffle { storage, maps, bucket: number } => {
                (0..maps).flat_map(|partition| bucket(BlockId { storage, partition }, Some(number))).collect()
            }
            Source::Segment(number) => written[number].clone(),
        }
    }

    fn next_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }
}
