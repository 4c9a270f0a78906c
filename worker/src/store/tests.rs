use engine::{Batch, Level, SessionId};
use proptest::prelude::*;

use super::*;

/// What a block of one batch of one word takes.
const UNIT: usize = 48;
const MEMORY_AND_DISK: Level = Level { disk: true, ..Level::MEMORY };

/// RDDs 10 to 19 are those of session 1, and so on.
pub fn block(number: u64, partition: usize) -> BlockId {
    BlockId { storage: StorageId { session: SessionId(number / 10), number }, partition }
}

fn cache_role(id: BlockId, level: Level) -> Role {
    Role::Cache { storage: id.storage, level, job: JobId(0), is_recovery: false }
}

fn build(store: &Arc<BlockStore>, role: Role, batches: &[(usize, Batch)]) -> Arc<Block> {
    let mut builder = BlockBuilder::new(store, role);
    batches.iter().for_each(|(bucket, batch)| builder.append(*bucket, batch.clone()).unwrap());
    builder.finish().unwrap()
}

fn put(store: &Arc<BlockStore>, id: BlockId, role: Role) {
    store.publish(id, role, &build(store, role, &[(0, [id.partition as u64].into())]));
}

fn cache(store: &Arc<BlockStore>, rdd: u64, partitions: usize, level: Level) {
    (0..partitions).map(|partition| block(rdd, partition)).for_each(|id| put(store, id, cache_role(id, level)));
}

fn read(block: Arc<Block>, bucket: usize) -> Vec<Batch> {
    let mut reader = block.read(bucket);
    std::iter::from_fn(|| reader.next_batch().unwrap()).collect()
}

/// For each of four partitions, `m` if it is in memory, `d` if on disk, and `-` if neither.
fn places(store: &BlockStore, rdd: u64) -> String {
    let place = |partition| match lock(&store.shelves).find(block(rdd, partition)).map(|block| block.footprint()) {
        Some(Footprint::Memory(_)) => 'm',
        Some(Footprint::Disk(_)) => 'd',
        None => '-',
    };
    (0..4).map(place).collect()
}

#[test]
fn an_rdd_never_evicts_its_own_partitions() {
    for (level, expected) in [(Level::MEMORY, "mm--"), (MEMORY_AND_DISK, "mmdd")] {
        let store = BlockStore::new(2 * UNIT);
        cache(&store, 1, 4, level);
        assert_eq!(places(&store, 1), expected);
    }
}

#[test]
fn the_least_recently_used_rdd_makes_room_and_the_master_hears_of_it() {
    let store = BlockStore::new(4 * UNIT);
    cache(&store, 1, 2, MEMORY_AND_DISK);
    cache(&store, 2, 2, Level::MEMORY);
    store.get(block(1, 0), None);
    cache(&store, 3, 3, Level::MEMORY);
    assert_eq!([1, 2, 3].map(|rdd| places(&store, rdd)), ["md--", "----", "mmm-"]);
    assert_eq!(store.news(&[]), [(block(1, 1), Some(Footprint::Disk(40))), (block(2, 0), None), (block(2, 1), None)]);
    assert_eq!(store.news(&[]), []);
    assert_eq!(read(store.get(block(1, 1), None).unwrap(), 0), [Batch::from([1])]);
}

#[test]
fn shuffle_output_gives_way_to_the_cache_and_never_takes_from_it() {
    let store = BlockStore::new(2 * UNIT);
    cache(&store, 1, 1, Level::MEMORY);
    (0..2).for_each(|partition| put(&store, block(2, partition), Role::Shuffle(block(2, 0).storage)));
    assert_eq!([1, 2].map(|rdd| places(&store, rdd)), ["m---", "md--"]);
    cache(&store, 3, 1, Level::MEMORY);
    assert_eq!([1, 2, 3].map(|rdd| places(&store, rdd)), ["m---", "dd--", "m---"]);
}

#[test]
fn a_session_within_its_share_is_not_evicted_by_one_above_it() {
    let store = BlockStore::new(4 * UNIT);
    cache(&store, 10, 4, Level::MEMORY);
    cache(&store, 20, 4, Level::MEMORY);
    assert_eq!([10, 20].map(|rdd| places(&store, rdd)), ["mm--", "mm--"]);
    cache(&store, 21, 4, Level::MEMORY);
    assert_eq!([10, 20, 21].map(|rdd| places(&store, rdd)), ["mm--", "----", "mm--"]);
}

#[test]
fn a_partition_that_is_computed_again_evicts_nothing_that_its_job_uses() {
    for (job, expected) in [(0, ["m---", "----"]), (1, ["----", "m---"])] {
        let (store, storage) = (BlockStore::new(UNIT), block(2, 0).storage);
        cache(&store, 1, 1, Level::MEMORY);
        put(&store, block(2, 0), Role::Cache { storage, level: Level::MEMORY, job: JobId(job), is_recovery: true });
        assert_eq!([1, 2].map(|rdd| places(&store, rdd)), expected);
    }
}

#[test]
fn there_is_room_for_what_could_be_evicted() {
    let store = BlockStore::new(3 * UNIT);
    cache(&store, 1, 1, Level::MEMORY);
    cache(&store, 2, 1, Level::MEMORY);
    let fits = |units| store.has_room_for(units * UNIT, cache_role(block(2, 1), Level::MEMORY));
    assert_eq!([2, 3].map(fits), [true, false]);
}

#[test]
fn a_reader_keeps_its_block_and_its_room() {
    for level in [Level::MEMORY, Level { memory: false, ..MEMORY_AND_DISK }] {
        let store = BlockStore::new(UNIT);
        cache(&store, 1, 1, level);
        let held = store.get(block(1, 0), None).unwrap();
        cache(&store, 2, 1, Level::MEMORY);
        store.free(block(1, 0).storage);
        assert_eq!(places(&store, 2), if level.memory { "----" } else { "m---" });
        assert_eq!(read(held, 0), [Batch::from([0])]);
        cache(&store, 2, 1, Level::MEMORY);
        assert_eq!(places(&store, 2), "m---");
    }
}

#[test]
fn a_block_counts_while_it_is_built_and_shares_its_batches() {
    let (store, batch) = (BlockStore::new(2 * UNIT), Batch::from([7]));
    let mut builder = BlockBuilder::new(&store, Role::Temporary);
    builder.append(0, batch.clone()).unwrap();
    cache(&store, 1, 2, Level::MEMORY);
    assert_eq!(places(&store, 1), "m---");
    assert!(Arc::ptr_eq(&read(builder.finish().unwrap(), 0)[0], &batch));
}

proptest! {
    #[test]
    fn every_bucket_comes_back_in_order_wherever_it_lies(
        written in prop::collection::vec((0..6_usize, prop::collection::vec(0..4_u64, 0..9)), 0..400),
        memory in 0..40_000_usize,
        compressed: bool,
    ) {
        let batches: Vec<(usize, Batch)> = written.into_iter().map(|(bucket, words)| (bucket * 2, words.into())).collect();
        let store = BlockStore::new(memory);
        let built = build(&store, cache_role(block(1, 0), Level { compressed, ..MEMORY_AND_DISK }), &batches);
        for wanted in 0..13 {
            let expected = batches.iter().filter(|(bucket, _)| *bucket == wanted).map(|(_, batch)| batch.clone());
            prop_assert_eq!(read(built.clone(), wanted), expected.collect::<Vec<_>>());
        }
        drop(built);
        prop_assert!(Reservation::empty(&store.pool).grow(memory));
    }
}
