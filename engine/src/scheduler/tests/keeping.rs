//! Second copies, published RDDs and cut lineage, as lists of events.

use super::{
    cluster::Cluster,
    events::{SHELL, cluster},
};
use crate::{
    message::{Reply, Request},
    publication::{Answer, Question},
    scheduler::{Event, Loss},
    *,
};

const TWICE: Option<Level> = Some(Level { replicas: 2, ..Level::MEMORY });

#[test]
fn a_job_ends_when_its_replicas_are_there_or_cannot_be() {
    for (cores, copies) in [(&[1][..], 2), (&[1, 1], 4)] {
        let mut cluster = cluster(cores);
        let rdd = cluster.numbers(2);
        cluster.request(SHELL, Request::SetPersisted(rdd, TWICE));
        let job = cluster.start(SHELL, rdd, &[0, 1]);
        (0..2).for_each(|_| cluster.finish(0));
        assert_eq!(cluster.heard(SHELL, job).ended, cores.len() == 1);
        cluster.finish_all();
        assert_eq!((cluster.heard(SHELL, job).ended, cluster.blocks.len()), (true, copies));
    }
}

#[test]
fn recovery_of_a_long_lineage_is_bounded_wherever_a_worker_is_lost() {
    for iteration in 198..205 {
        let mut cluster = cluster(&[1, 1, 1]);
        let source = cluster.numbers(6);
        let links = cluster.shuffle(source, 6);
        cluster.persist(links);
        let last = (0..220).fold(links, |ranks, _| {
            let shares = cluster.define(SHELL, |blobs| Derivation::Narrow {
                parent: ranks,
                sides: vec![links],
                step: super::toy::Toy::Mix(1).ship(blobs),
            });
            cluster.shuffle(shares, 6)
        });
        let job = cluster.start(SHELL, last, &[0]);
        while cluster.launched.iter().all(|task| task.id.index < 6 * iteration) {
            cluster.step();
        }
        cluster.lose(WorkerId(1), Loss::Left);
        cluster.finish_all();
        let heard = cluster.heard(SHELL, job);
        let repairs = heard.total - (6 * 221 + 1);
        assert!(heard.partitions.len() == 1 && repairs <= 6 * 3, "{repairs} repairs in iteration {iteration}");
        assert!(cluster.blocks.len() < 6 * 222, "too much was copied");
    }
}

impl Cluster {
    fn ask(&mut self, session: SessionId, question: Question) -> Answer {
        self.request(session, Request::Ask(question));
        let Some(Reply::Answer(answer)) = self.replies[&session].last() else { panic!("there is no answer") };
        answer.clone()
    }
}

#[test]
fn a_published_rdd_is_freed_after_its_name_its_publisher_and_its_last_reader() {
    let mut cluster = cluster(&[1]);
    let rdd = cluster.numbers(2);
    cluster.persist(rdd);
    cluster.collect(rdd, &[0, 1]);
    let (name, element_type) = (|| "name".to_owned(), String::new);
    cluster.ask(SHELL, Question::Publish { name: name(), rdd, element_type: element_type() });
    cluster.handle(Event::ShellLeft(SHELL));

    let reader = cluster.open_session();
    let opened = cluster.ask(reader, Question::Open { name: name(), element_type: element_type() });
    let Answer::Opened(publication) = opened else { panic!("{opened:?}") };
    let borrowed = [(); 2].map(|()| cluster.define(reader, |_| publication.definitions[0].derivation.clone()));
    borrowed.iter().for_each(|&rdd| cluster.request(reader, Request::Share(rdd, publication.storage)));
    assert_eq!(cluster.ask(reader, Question::Unpublish(name())), Answer::Done);
    for rdd in borrowed {
        assert_eq!(cluster.blocks.len(), 2);
        cluster.request(reader, Request::Release(vec![rdd]));
    }
    cluster.assert_empty();
}

#[test]
fn a_cut_frees_what_only_the_lineage_held() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(2);
    cluster.persist(source);
    let shuffled = cluster.shuffle(source, 1);
    cluster.collect(shuffled, &[0]);
    cluster.request(SHELL, Request::Release(vec![source]));
    assert_eq!(cluster.blocks.len(), 4);
    let split = Split { place: Opaque::encode(&vec![7_u64]), hosts: Vec::new() };
    cluster.request(SHELL, Request::Cut(shuffled, vec![split]));
    assert_eq!((cluster.collect(shuffled, &[0]), cluster.blocks.len()), ((vec![vec![7]], 1), 0));
    cluster.request(SHELL, Request::Release(vec![shuffled]));
    cluster.assert_empty();
}
