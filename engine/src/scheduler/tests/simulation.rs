//! Random lineage and random timing, held against a plain sequential model.

use super::{
    cluster::Cluster,
    toy::{self, Toy},
};
use crate::{
    message::{JobId, Request, WorkerId},
    scheduler::Event,
    *,
};

#[test]
fn every_job_gives_the_answer_of_the_model_and_nothing_is_left() {
    let (mut answered, mut failed) = (0, 0);
    for seed in 0..200 {
        // Shown only if the test fails, when the last one is to blame.
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed);
        for _ in 0..400 {
            simulation.step();
        }
        simulation.wind_down();
        answered += simulation.answered;
        failed += simulation.failed;
    }
    assert!(answered > 2000 && failed > 50, "too little happened: {answered} answers and {failed} failures");
}

struct Simulation {
    random: Random,
    cluster: Cluster,
    shells: Vec<Shell>,
    /// Reports on their way to the master.
    in_flight: Vec<(WorkerId, Report)>,
    answered: usize,
    failed: usize,
}

struct Shell {
    session: SessionId,
    rdds: Vec<(RddId, Model)>,
    job: Option<(JobId, Option<Vec<Vec<u64>>>)>,
}

/// The records of each partition, or `None` where computing it fails.
type Model = Vec<Option<Vec<u64>>>;

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let mut cluster = Cluster::new(&random.list(1, 3, |random| 1 + random.below(2)));
        let shells = random.list(1, 2, |_| Shell { session: cluster.open_session(), rdds: Vec::new(), job: None });
        Self { random, cluster, shells, in_flight: Vec::new(), answered: 0, failed: 0 }
    }

    fn step(&mut self) {
        if self.random.below(3) == 0 {
            let shell = self.random.below(self.shells.len());
            self.step_shell(shell);
        } else {
            self.step_worker();
        }
    }

    fn step_worker(&mut self) {
        let choice = self.random.below((self.cluster.launched.len() + self.in_flight.len()).max(1));
        if choice < self.in_flight.len() {
            let is_repeated = self.random.below(10) == 0;
            let (worker, report) =
                if is_repeated { self.in_flight[choice].clone() } else { self.in_flight.remove(choice) };
            self.cluster.handle(Event::Report(worker, report));
        } else if !self.cluster.launched.is_empty() {
            self.cluster.cache_has_room = self.random.below(5) > 0;
            let report = self.cluster.execute(choice - self.in_flight.len());
            self.in_flight.push(report);
        }
    }

    fn step_shell(&mut self, number: usize) {
        self.check_job(number);
        let Self { random, cluster, shells, .. } = self;
        let Shell { session, rdds, job } = &mut shells[number];
        if let Some((id, _)) = *job {
            if random.below(20) == 0 {
                cluster.request(*session, Request::Cancel(id));
                assert!(cluster.heard(*session, id).ended);
                *job = None;
            }
            return;
        }
        let chosen = random.below(rdds.len().max(1));
        match random.below(10) {
            0 if !rdds.is_empty() => cluster.request(*session, Request::Release(vec![rdds.remove(chosen).0])),
            1 | 2 if !rdds.is_empty() => {
                cluster.request(*session, Request::SetPersisted(rdds[chosen].0, random.below(4) > 0));
            }
            3..=5 if !rdds.is_empty() => {
                let (rdd, model) = &rdds[chosen];
                let partitions = random.partitions_of(model);
                let expected = partitions.iter().map(|&partition| model[partition].clone()).collect();
                *job = Some((cluster.start(*session, *rdd, &partitions), expected));
            }
            _ => {
                let mut model = Model::new();
                let rdd = cluster.define(*session, |blobs| {
                    let derivation;
                    (derivation, model) = derive(random, rdds, blobs);
                    derivation
                });
                rdds.push((rdd, model));
            }
        }
    }

    fn check_job(&mut self, number: usize) {
        let shell = &mut self.shells[number];
        let Some((id, expected)) = &shell.job else { return };
        let heard = self.cluster.heard(shell.session, *id);
        if !heard.ended {
            return;
        }
        if let Some(partitions) = expected {
            assert_eq!((&heard.partitions, heard.faults.len(), heard.finished), (partitions, 0, heard.total));
            self.answered += 1;
        } else {
            assert!(heard.faults.last().is_some_and(|&fault| fault != usize::MAX), "{heard:?}");
            self.failed += 1;
        }
        shell.job = None;
    }

    /// The first shell sees its job through and releases its RDDs. The others just leave.
    fn wind_down(&mut self) {
        for shell in self.shells.split_off(1) {
            self.cluster.handle(Event::ShellLeft(shell.session));
        }
        while self.cluster.launched.len() + self.in_flight.len() > 0 {
            self.step_worker();
        }
        self.check_job(0);
        let Shell { session, rdds, job } = &self.shells[0];
        assert!(job.is_none(), "a job hangs");
        self.cluster.request(*session, Request::Release(rdds.iter().map(|(rdd, _)| *rdd).collect()));
        self.cluster.assert_empty();
    }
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
