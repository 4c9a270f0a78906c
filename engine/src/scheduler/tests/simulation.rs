//! Random lineage, timing and faults, held against a plain sequential model and against a cluster without faults.
//!
//! `RDDSH_SEEDS=100000` runs that many seeds in the place of a quick batch.

use super::{
    cluster::{Cluster, MISSING_INPUT},
    toy::{self, Toy},
};
use crate::{
    message::{JobId, Request, WorkerId},
    scheduler::{Event, Loss},
    *,
};

/// Seeds that once failed: a job that had failed waited for a block that was evicted.
const REGRESSIONS: [u64; 1] = [2869];

#[test]
fn every_job_gives_the_answer_of_the_model_and_nothing_is_left() {
    let seeds = std::env::var("RDDSH_SEEDS").map_or(1000, |seeds| seeds.parse().unwrap());
    let mut tally = Tally::default();
    for seed in REGRESSIONS.into_iter().chain(0..seeds) {
        // Shown only if the test fails, when the last one is to blame.
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed, &mut tally);
        for _ in 0..400 {
            simulation.step();
        }
        simulation.wind_down();
    }
    println!("{tally:?}");
    let Tally { answered, failed, abandoned, recovered, recovered_and_compared, copies, in_background, setbacks } =
        tally;
    assert!(setbacks > seeds / 4, "too little was evicted");
    assert!(copies > seeds && in_background > seeds / 4, "too little was kept");
    assert!(answered > 10 * seeds && failed > seeds / 4, "too little happened");
    assert!(recovered > seeds && recovered_and_compared > seeds / 4, "too little was lost");
    assert!(abandoned < recovered / 10, "too many jobs were given up");
}

/// Counts jobs.
#[derive(Debug, Default)]
struct Tally {
    answered: u64,
    failed: u64,
    abandoned: u64,
    recovered: u64,
    recovered_and_compared: u64,
    in_background: u64,
    /// Of blocks.
    copies: u64,
    /// Tasks that found an input gone.
    setbacks: u64,
}

struct Simulation<'a> {
    random: Random,
    cluster: Cluster,
    shells: Vec<Shell>,
    /// Reports on their way to the master.
    in_flight: Vec<(WorkerId, Report)>,
    /// Gets the same requests, and runs each job at once.
    twin: Cluster,
    has_faults: bool,
    /// Whether caches may be full, and shells may cancel.
    is_fickle: bool,
    /// The workers that the scheduler takes for alive.
    members: Vec<WorkerId>,
    joined: u64,
    tally: &'a mut Tally,
}

struct Shell {
    session: SessionId,
    rdds: Vec<(RddId, Model)>,
    job: Option<(JobId, Option<Vec<Vec<u64>>>)>,
    background: Option<(JobId, Option<Vec<Vec<u64>>>)>,
    shuffled: Vec<RddId>,
    /// Whether no job has been cut short, after which what is cached depends on timing.
    is_like_twin: bool,
}

/// The records of each partition, or `None` where computing it fails.
type Model = Vec<Option<Vec<u64>>>;

impl<'a> Simulation<'a> {
    fn new(seed: u64, tally: &'a mut Tally) -> Self {
        let mut random = Random(seed);
        let cores = random.list(1, 3, |random| 1 + random.below(2));
        let (mut cluster, mut twin) = (Cluster::new(&cores), Cluster::new(&[1]));
        let (has_faults, is_fickle, joined) = (!seed.is_multiple_of(4), seed.is_multiple_of(3), cores.len() as u64);
        let shells = random.list(1, 2, |_| {
            twin.open_session();
            Shell {
                session: cluster.open_session(),
                rdds: Vec::new(),
                job: None,
                background: None,
                shuffled: Vec::new(),
                is_like_twin: !is_fickle,
            }
        });
        let members = (0..joined).map(WorkerId).collect();
        Self { random, cluster, shells, in_flight: Vec::new(), twin, has_faults, is_fickle, members, joined, tally }
    }

    fn step(&mut self) {
        if self.has_faults && self.random.below(8) == 0 {
            self.step_faults();
        } else if self.random.below(3) == 0 {
            let shell = self.random.below(self.shells.len());
            self.step_shell(shell);
        } else {
            self.step_worker();
        }
    }

    /// A worker's reports may arrive after it has died, and after the scheduler has heard so.
    fn step_faults(&mut self) {
        let chosen = self.random.below(self.members.len().max(1));
        let dead = self.members.iter().position(|worker| self.cluster.dead.contains(worker));
        match (self.random.below(8), dead) {
            (0..=3, Some(dead)) => self.notice_loss(dead),
            (0 | 1, None) if !self.members.is_empty() => self.cluster.kill(self.members[chosen]),
            (2..=4, _) if self.members.len() < 3 => self.add_worker(),
            _ => self.cluster.tick([3, 3, 30, 100][self.random.below(4)]),
        }
    }

    fn notice_loss(&mut self, member: usize) {
        let loss = [Loss::Crashed, Loss::CutOff, Loss::Left][self.random.below(3)];
        self.cluster.lose(self.members.remove(member), loss);
    }

    fn add_worker(&mut self) {
        self.cluster.join(self.joined, 1 + self.random.below(2));
        self.members.push(WorkerId(self.joined));
        self.joined += 1;
    }

    fn step_worker(&mut self) {
        if !self.cluster.copying.is_empty() && self.random.below(3) == 0 {
            let report = self.cluster.copy(self.random.below(self.cluster.copying.len()));
            self.tally.copies += report.1.stored.len() as u64;
            return self.in_flight.push(report);
        }
        let choice = self.random.below((self.cluster.launched.len() + self.in_flight.len()).max(1));
        if choice < self.in_flight.len() {
            let is_repeated = self.random.below(10) == 0;
            let (worker, report) =
                if is_repeated { self.in_flight[choice].clone() } else { self.in_flight.remove(choice) };
            self.cluster.handle(Event::Report(worker, report));
        } else if !self.cluster.launched.is_empty() {
            self.cluster.cache_has_room = !self.is_fickle || self.random.below(5) > 0;
            self.cluster.fetches_fail = self.has_faults && self.random.below(30) == 0;
            let (worker, mut report) = self.cluster.execute(choice - self.in_flight.len());
            self.tally.setbacks += u64::from(report.setback.is_some());
            if self.has_faults && report.setback.is_none() && self.random.below(6) == 0 {
                self.spoil_block(worker, &mut report);
            }
            self.in_flight.push((worker, report));
        }
    }

    /// An eviction is reported, and damage is not.
    fn spoil_block(&mut self, worker: WorkerId, report: &mut Report) {
        let held = Vec::from_iter(self.cluster.blocks.keys().filter(|&&(_, holder)| holder == worker));
        let Some(&&(block, _)) = held.get(self.random.below(held.len().max(1))) else { return };
        self.cluster.spoilt.insert((block, worker));
        self.cluster.ever_spoilt.insert(block);
        if self.random.below(2) == 0 {
            report.placed.push((block, None));
        }
    }

    fn step_shell(&mut self, number: usize) {
        self.check_job(number);
        let Self { random, cluster, twin, shells, is_fickle, .. } = self;
        let Shell { session, rdds, job, background, shuffled, .. } = &mut shells[number];
        if let Some((id, _)) = *job {
            if *is_fickle && random.below(20) == 0 {
                cluster.request(*session, Request::Cancel(id));
                assert!(cluster.heard(*session, id).ended);
                *job = None;
            }
            return;
        }
        let chosen = random.below(rdds.len().max(1));
        let mut tell_both = |request: Request| {
            twin.request(*session, request.clone());
            cluster.request(*session, request);
        };
        match random.below(10) {
            0 if !rdds.is_empty() => tell_both(Request::Release(vec![rdds.remove(chosen).0])),
            1 | 2 if !rdds.is_empty() => {
                let level = Level { replicas: 1 + random.below(2), ..Level::MEMORY };
                tell_both(Request::SetPersisted(rdds[chosen].0, (random.below(4) > 0).then_some(level)))
            }
            3..=5 if !rdds.is_empty() => {
                let (rdd, model) = &rdds[chosen];
                let partitions = random.partitions_of(model);
                let expected = partitions.iter().map(|&partition| model[partition].clone()).collect();
                if *is_fickle && background.is_none() && random.below(3) == 0 {
                    *background =
                        Some((cluster.start_as(Request::RunInBackground, *session, *rdd, &partitions), expected));
                } else {
                    *job = Some((cluster.start(*session, *rdd, &partitions), expected));
                }
                twin.start(*session, *rdd, &partitions);
                twin.finish_all();
            }
            _ => {
                let mut blobs = Blobs::default();
                let (derivation, model) =
                    consult(random, rdds, shuffled).unwrap_or_else(|| derive(random, rdds, &mut blobs));
                let copy = |into: &mut Blobs| {
                    *into = blobs.clone();
                    derivation.clone()
                };
                twin.define(*session, copy);
                let rdd = cluster.define(*session, copy);
                shuffled.extend(matches!(derivation, Derivation::Shuffled { .. }).then_some(rdd));
                rdds.push((rdd, model));
            }
        }
    }

    fn check_job(&mut self, number: usize) {
        let shell = &mut self.shells[number];
        if let Some((id, expected)) = shell.background.take_if(|(id, _)| self.cluster.heard(shell.session, *id).ended) {
            let heard = self.cluster.heard(shell.session, id);
            let is_given_up = heard.abandoned.is_some() || heard.faults.last() == Some(&MISSING_INPUT);
            assert!(is_given_up || heard.faults.is_empty().then_some(heard.partitions) == expected);
            self.tally.in_background += 1;
        }
        let Some((id, expected)) = &shell.job else { return };
        let heard = self.cluster.heard(shell.session, *id);
        if !heard.ended {
            return;
        }
        let has_recovered = u64::from(!heard.notices.is_empty());
        let is_given_up = heard.abandoned.is_some() || heard.faults.last() == Some(&MISSING_INPUT);
        shell.is_like_twin &= !is_given_up && expected.is_some();
        if is_given_up {
            assert!(self.has_faults, "{heard:?}");
            self.tally.abandoned += 1;
        } else if let Some(partitions) = expected {
            assert_eq!((&heard.partitions, heard.faults.len()), (partitions, 0));
            assert!(self.has_faults || heard.finished == heard.total);
            self.tally.answered += 1;
            self.tally.recovered += has_recovered;
        } else {
            assert!(heard.faults.last().is_some_and(|&fault| fault != usize::MAX), "{heard:?}");
            self.tally.failed += 1;
        }
        if shell.is_like_twin {
            let counted = |updates: Vec<(Closure, usize)>| {
                let mut steps = Vec::from_iter(updates.into_iter().map(|(step, index)| (step.blobs(), index)));
                steps.sort_unstable();
                steps
            };
            assert_eq!(counted(heard.updates), counted(self.twin.heard(shell.session, *id).updates));
            self.tally.recovered_and_compared += has_recovered;
        }
        shell.job = None;
    }

    /// The first shell sees its job through and releases its RDDs. The others just leave.
    fn wind_down(&mut self) {
        for shell in self.shells.split_off(1) {
            self.cluster.handle(Event::ShellLeft(shell.session));
        }
        while let Some(dead) = self.members.iter().position(|worker| self.cluster.dead.contains(worker)) {
            self.notice_loss(dead);
        }
        self.add_worker();
        self.cluster.tick(3);
        for steps in 0.. {
            assert!(steps < 100_000, "a job goes on for ever");
            if self.cluster.launched.len() + self.cluster.copying.len() + self.in_flight.len() == 0 {
                break;
            }
            self.step_worker();
        }
        self.check_job(0);
        let Shell { session, rdds, job, background, .. } = &self.shells[0];
        assert!(job.is_none() && background.is_none(), "a job hangs");
        self.cluster.request(*session, Request::Release(rdds.iter().map(|(rdd, _)| *rdd).collect()));
        self.cluster.assert_empty();
    }
}

/// Now and then, an RDD that needs a table.
fn consult(random: &mut Random, rdds: &[(RddId, Model)], shuffled: &[RddId]) -> Option<(Derivation, Model)> {
    let (rdd, table) = rdds.iter().rfind(|(rdd, _)| shuffled.contains(rdd)).filter(|_| random.below(8) == 0)?;
    let (parent, model) = rdds.last()?;
    let model = model.iter().map(|records| table[0].as_ref().and(records.clone())).collect();
    Some((Derivation::Consulting { parent: *parent, tables: vec![Table { name: rdd.0, rdd: *rdd }] }, model))
}

/// Makes up an RDD, mostly from recent ones so that lineage grows deep, and says what it should hold.
fn derive(random: &mut Random, rdds: &[(RddId, Model)], blobs: &mut Blobs) -> (Derivation, Model) {
    let is_small = |model: &Model| model.len() <= 6 && model.iter().flatten().flatten().count() <= 50;
    let recent: Vec<_> = rdds.iter().rev().filter(|(_, model)| is_small(model)).take(3).collect();
    if recent.is_empty() || random.below(8) == 0 {
        return source(random, blobs);
    }
    let [&(parent, ref model), &(other, ref other_model)] = [(); 2].map(|()| recent[random.below(recent.len())]);
    let apply = |step: Toy, partition, records: &Option<Vec<u64>>, sides: Option<Vec<Vec<u64>>>| {
        step.apply(partition, records.as_ref()?, &sides?).ok()
    };
    match random.below(9) {
        0 => (Derivation::Union(vec![parent, other]), [model.clone(), other_model.clone()].concat()),
        1 => {
            let groups = random.list(0, 3, |random| random.partitions_of(model));
            let model = groups.iter().map(|group| concatenate(group.iter().map(|&index| &model[index]))).collect();
            (Derivation::Coalesced { parent, groups }, model)
        }
        2 | 3 => {
            let (partitions, all) = (1 + random.below(4), concatenate(model));
            let model = (0..partitions).map(|bucket| Some(toy::bucket(all.as_ref()?, bucket, partitions))).collect();
            (Derivation::Shuffled { parent, scatter: Toy::Scatter.ship(blobs), partitions }, model)
        }
        4 => {
            let step = Toy::Mix(1);
            let pairs = model.iter().flat_map(|left| other_model.iter().map(move |right| (left, right))).enumerate();
            let model = pairs.map(|(n, (left, right))| apply(step, n, left, right.clone().map(|side| vec![side])));
            (Derivation::Cartesian { parent, side: other, step: step.ship(blobs) }, model.collect())
        }
        _ => {
            let step = if random.below(20) == 0 { Toy::Fail(random.next()) } else { Toy::Mix(random.next() % 9) };
            let alike: Vec<_> = recent.iter().filter(|(_, side)| side.len() == model.len()).collect();
            let sides = random.list(step.sides(), step.sides(), |random| alike[random.below(alike.len())]);
            let model = (0..model.len())
                .map(|n| apply(step, n, &model[n], sides.iter().map(|(_, side)| side[n].clone()).collect()))
                .collect();
            let sides = sides.iter().map(|(side, _)| *side).collect();
            (Derivation::Narrow { parent, sides, step: step.ship(blobs) }, model)
        }
    }
}

fn source(random: &mut Random, blobs: &mut Blobs) -> (Derivation, Model) {
    let partitions = random.list(0, 5, |random| random.list(0, 4, Random::next));
    let derivation = if random.below(2) == 0 {
        let split = |records| Split { place: Opaque::encode(records), hosts: vec![random.below(5).to_string()] };
        Derivation::Stored(partitions.iter().map(split).collect())
    } else {
        let batches = |records: &Vec<u64>| records.chunks(2).map(|batch| blobs.add(Blob::new(batch.into()))).collect();
        Derivation::Parallelized(partitions.iter().map(batches).collect())
    };
    (derivation, partitions.into_iter().map(Some).collect())
}

fn concatenate<'a>(partitions: impl IntoIterator<Item = &'a Option<Vec<u64>>>) -> Option<Vec<u64>> {
    Some(partitions.into_iter().cloned().collect::<Option<Vec<_>>>()?.concat())
}

/// Each number is the hash of the one before.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = rapidhash::v3::rapidhash_v3(&self.0.to_le_bytes());
        self.0
    }

    fn below(&mut self, end: usize) -> usize {
        self.next() as usize % end
    }

    fn list<T>(&mut self, shortest: usize, longest: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let length = shortest + self.below(longest - shortest + 1);
        (0..length).map(|_| item(self)).collect()
    }

    /// Some partitions, in any order and with repeats.
    fn partitions_of(&mut self, model: &Model) -> Vec<usize> {
        self.list(0, model.len(), |random| random.below(model.len()))
    }
}
