//! `:storage`: what is cached, where, and how large.

use std::{collections::HashMap, slice};

use engine::{Holding, Level, RddId, StorageStatus};
use indicatif::HumanBytes;
use lang::Column;

use super::echo::{LAYOUT, line};
use crate::draw::{Canvas, Drawing, table};

/// A row for each worker's part of each persisted RDD, and one for all that shuffles have left on each worker.
pub fn render(statuses: &[StorageStatus], names: &HashMap<RddId, String>, canvas: Canvas) -> Drawing {
    let (mut rows, mut shuffled) = (Vec::new(), Vec::<Holding>::new());
    for StorageStatus { rdd, level, partitions, holdings } in statuses {
        let Some(level) = *level else {
            shuffled.extend_from_slice(holdings);
            continue;
        };
        let name = names.get(rdd).cloned().unwrap_or_else(|| format!("RDD[{}]", rdd.0));
        let start = |kept: usize| vec![name.clone(), level_name(level), format!("{kept} of {partitions}")];
        rows.extend(holdings.iter().map(|holding| [start(holding.blocks), sizes(slice::from_ref(holding))].concat()));
        if holdings.is_empty() {
            rows.push([start(0), vec![String::new(); 3]].concat());
        }
    }
    shuffled.sort_by_key(|holding| holding.worker);
    for holdings in shuffled.chunk_by(|one, other| one.worker == other.worker) {
        let blocks = holdings.iter().map(|holding| holding.blocks).sum::<usize>();
        rows.push([vec!["shuffle output".to_owned(), String::new(), blocks.to_string()], sizes(holdings)].concat());
    }
    if rows.is_empty() {
        return line("nothing is cached");
    }
    let columns = ["RDD", "level", "partitions", "worker", "memory", "disk"];
    let columns =
        columns.map(|heading| Column { heading: heading.into(), numeric: !matches!(heading, "RDD" | "level") });
    table::draw(&columns, &rows, LAYOUT, canvas)
}

/// The worker that has these, and their bytes in memory and on disk.
fn sizes(holdings: &[Holding]) -> Vec<String> {
    let total = |bytes: fn(&Holding) -> u64| HumanBytes(holdings.iter().map(bytes).sum()).to_string();
    vec![holdings[0].worker.0.to_string(), total(|holding| holding.memory_bytes), total(|holding| holding.disk_bytes)]
}

fn level_name(Level { memory, disk, compressed, replicas }: Level) -> String {
    let places = match (memory, disk) {
        (true, true) => "MEMORY_AND_DISK",
        (true, false) => "MEMORY_ONLY",
        (false, _) => "DISK_ONLY",
    };
    let form = if memory && compressed { "_SER" } else { "" };
    format!("{places}{form}{}", if replicas > 1 { format!("_{replicas}") } else { String::new() })
}
