//! Finds Parquet files, and makes a split of each row group.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use engine::{Opaque, Split};
use lang::{Fault, columnar::Schema};
use serde::{Deserialize, Serialize};

use super::{
    chunk::Chunk,
    footer::Footer,
    hints,
    plan::{Plan, Planner, plan},
    problem::Problem,
};
use crate::{
    files::{FixedFile, OpenFile, inspect_table},
    stored_split::StoredSplit,
};

/// One row group, with all that a task needs of the file's footer.
#[derive(Serialize, Deserialize)]
pub struct ParquetSplit {
    pub file: Arc<FixedFile>,
    pub plan: Arc<Plan>,
    /// By the number of the leaf.
    pub chunks: Vec<(usize, Chunk)>,
    /// How many rows of the file come before it.
    pub first_row: u64,
    pub rows: u64,
    pub has_julian_days: bool,
}

/// The row groups of the files that `path` stands for, once each file is known to fit `schema`.
pub fn splits(path: &str, working_dir: &Path, schema: &Schema) -> Result<Vec<Split>, Fault> {
    let by_position = OnceLock::new();
    let of_file = |file: &OpenFile| row_groups(file, schema, &by_position).map_err(|problem| problem.in_file(file));
    Ok(inspect_table(path, working_dir, of_file)?.into_iter().flatten().collect())
}

/// `first_choice` is the name of a file, and the columns that were taken from it by position.
fn row_groups(
    file: &OpenFile,
    schema: &Schema,
    first_choice: &OnceLock<(String, Vec<String>)>,
) -> Result<Vec<Split>, Problem> {
    let Footer { metadata, root } = Footer::read(file)?;
    let (plan, Planner { leaves, by_position }) = plan(schema, &root)?;
    let (other, others) = first_choice.get_or_init(|| (file.fixed().name.to_string(), by_position.clone()));
    if *others != by_position {
        return Err(Problem::with_help(
            format!("{schema} takes columns by position, and they are not those of {other}"),
            "name the columns in a case class or a named tuple",
        ));
    }
    let (plan, has_julian_days) = (Arc::new(plan), hints::has_julian_days(metadata.file_metadata()));
    let (mut splits, mut first_row) = (Vec::new(), 0);
    for group in metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
        let chunk = |&leaf: &usize| Ok((leaf, Chunk::of(group, leaf, &root, file)?));
        let chunks = leaves.iter().map(chunk).collect::<Result<Vec<_>, Problem>>()?;
        let largest = chunks.iter().map(|(_, chunk)| chunk.bytes.clone()).max_by_key(|bytes| bytes.end - bytes.start);
        let hosts = largest.map(|bytes| file.hosts(bytes)).unwrap_or_default();
        let (file, plan, rows) = (file.fixed().clone(), plan.clone(), group.num_rows().unsigned_abs());
        let split = ParquetSplit { file, plan, chunks, first_row, rows, has_julian_days };
        splits.push(StoredSplit::Parquet(Opaque::encode(&split)).into_split(hosts));
        first_row += rows;
    }
    Ok(splits)
}
