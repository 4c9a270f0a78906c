//! Reads a row group as stripes. Each node of a stripe is filled in one pass over a column.

use std::{collections::BTreeMap, iter, sync::Arc};

use engine::{Batch, Opaque};
use lang::{
    Fault,
    columnar::{Scalar, Stripe, quoted},
};

use super::{
    convert::{self, Misfit},
    leaf::Leaf,
    partition::Constant,
    plan::{Plan, Presence, Probe},
    problem::Problem,
    split::ParquetSplit,
};
use crate::{files::OpenFile, internal_fault};

/// A stripe of about this size is still in the processor's cache when its records are made.
const STRIPE_BYTES: usize = 128 << 10;
const MAX_STRIPE_ROWS: usize = 8192;
/// How many more rows a stripe may have than the one before, whose rows may have been unusually small.
const STRIPE_GROWTH: usize = 8;
/// How much of the file a task holds for all its columns, and the least and the most for one.
const WINDOWS_BYTES: u64 = 32 << 20;
const MIN_WINDOW_BYTES: u64 = 256 << 10;
const MAX_WINDOW_BYTES: u64 = 4 << 20;

pub(crate) struct ParquetReader {
    file: OpenFile,
    plan: Arc<Plan>,
    leaves: BTreeMap<usize, Leaf>,
    has_julian_days: bool,
    /// Counted from the start of the file.
    next_row: u64,
    end_row: u64,
    stripe: Stripe,
}

impl ParquetReader {
    pub fn open(split: &Opaque) -> Result<Self, Fault> {
        let ParquetSplit { file, plan, chunks, first_row, rows, has_julian_days } =
            split.decode().map_err(internal_fault)?;
        let file = file.open()?;
        let window_bytes = (WINDOWS_BYTES / chunks.len().max(1) as u64).clamp(MIN_WINDOW_BYTES, MAX_WINDOW_BYTES);
        let open = |(number, chunk)| Leaf::open(chunk, &file, window_bytes).map(|leaf| (number, leaf));
        let leaves =
            chunks.into_iter().map(open).collect::<Result<_, _>>().map_err(|problem| problem.in_file(&file))?;
        let (next_row, end_row) = (first_row, first_row + rows);
        Ok(Self { file, plan, leaves, has_julian_days, next_row, end_row, stripe: Stripe::default() })
    }

    /// The next stripe, which has at least one row.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Fault> {
        let has_rows = self.read_stripe().map_err(|problem| problem.in_file(&self.file))?;
        has_rows.then(|| self.stripe.encode()).transpose()
    }

    fn read_stripe(&mut self) -> Result<bool, Problem> {
        let last_rows = self.stripe.rows.max(1);
        let fitting = (STRIPE_BYTES * last_rows / self.stripe.bytes().max(1)).min(last_rows * STRIPE_GROWTH);
        let rows = (fitting.clamp(1, MAX_STRIPE_ROWS) as u64).min(self.end_row - self.next_row) as usize;
        for leaf in self.leaves.values_mut() {
            // At the end this asks for one more, which must not be there.
            if leaf.read(rows.max(1))? != rows {
                return Err(leaf.damaged("it has another count of rows than its row group"));
            }
        }
        if rows == 0 {
            return Ok(self.file.check_unchanged().map(|()| false)?);
        }
        self.stripe.clear();
        self.stripe.rows = rows;
        let (leaves, first_row, has_julian_days) = (&self.leaves, self.next_row, self.has_julian_days);
        let mut filler = Filler { stripe: &mut self.stripe, leaves, first_row, has_julian_days };
        let root = filler.add_nodes(1);
        filler.fill(root, &self.plan, rows)?;
        self.next_row += rows as u64;
        Ok(true)
    }
}

struct Filler<'a> {
    stripe: &'a mut Stripe,
    leaves: &'a BTreeMap<usize, Leaf>,
    first_row: u64,
    has_julian_days: bool,
}

impl Filler<'_> {
    /// Gives `node` its `count` values. That the leaves agree on each count is what lets generated code trust them.
    fn fill(&mut self, node: usize, plan: &Plan, count: usize) -> Result<(), Problem> {
        let (leaves, ints) = (self.leaves, &mut self.stripe.ints);
        let start = ints.len();
        self.stripe.starts[node] = start as i64;
        match *plan {
            Plan::Absent => self.stripe.starts[node] = -1,
            Plan::Constant(Constant::Int(value)) => ints.extend(iter::repeat_n(value, count)),
            Plan::Constant(Constant::Double(value)) => {
                self.start_scalars(node, Scalar::Double);
                self.stripe.doubles.extend(iter::repeat_n(value, count));
            }
            Plan::Constant(Constant::String(ref value)) => {
                self.start_scalars(node, Scalar::String);
                (0..count).for_each(|_| self.stripe.strings.push(value));
            }
            Plan::Values { leaf, stored, scalar } => {
                let leaf = &leaves[&leaf];
                expect(leaf, leaf.values.count, count)?;
                self.start_scalars(node, scalar);
                let mut outcome = convert::append(&leaf.values, stored, scalar, self.stripe);
                if self.has_julian_days && scalar == Scalar::Time {
                    outcome = outcome.and_then(|()| convert::refuse_julian(&self.stripe.ints[start..], stored));
                }
                outcome.map_err(|Misfit { position, cause, help }| {
                    let (name, row) = (quoted(&leaf.chunk.name), self.row(leaf.row_of_value(position)));
                    Problem::Unfit { cause: format!("in row {row}, column {name} {cause}"), help: help.map(Into::into) }
                })?;
            }
            Plan::Bytes { leaf } => {
                let leaf = &leaves[&leaf];
                expect(leaf, leaf.values.count, count)?;
                ints.push(0);
                leaf.values.bytes().for_each(|value| ints.push(ints[ints.len() - 1] + value.len() as i64));
                let item = self.add_children(node, 1);
                self.start_scalars(item, Scalar::Int);
                self.stripe.ints.extend(leaf.values.bytes().flatten().map(|&byte| i64::from(byte)));
            }
            Plan::Record(ref fields) => {
                let nodes = self.add_children(node, fields.len())..;
                fields.iter().zip(nodes).try_for_each(|(field, node)| self.fill(node, field, count))?;
            }
            Plan::NotNull(Probe { leaf, level, .. }, ref name, ref value) => {
                let leaf = &leaves[&leaf];
                if leaf.values.count < leaf.definitions.len()
                    && let Some(entry) = leaf.definitions.iter().position(|&definition| definition == level - 1)
                {
                    let (name, row) = (quoted(name), self.row(leaf.row_of_entry(entry)));
                    let cause = format!("in row {row}, column {name} is null, and its type is not an Option");
                    return Err(Problem::with_help(
                        cause,
                        "`Parquet.infer(path)` gives classes with an Option for each such column",
                    ));
                }
                self.fill(node, value, count)?;
            }
            Plan::Option(presence, ref value) => {
                let mut present = 0;
                match presence {
                    Presence::Always => {
                        present = count as i64;
                        ints.extend(0..present);
                    }
                    Presence::Never => ints.extend(iter::repeat_n(-1, count)),
                    Presence::Told(Probe { leaf, level, lists }) => {
                        let leaf = &leaves[&leaf];
                        let own = leaf
                            .levels()
                            .filter(|&(definition, repetition)| definition >= level - 1 && repetition <= lists);
                        own.for_each(|(definition, _)| {
                            ints.push(if definition >= level { present } else { -1 });
                            present += i64::from(definition >= level);
                        });
                        expect(leaf, ints.len() - start, count)?;
                    }
                }
                let child = self.add_children(node, 1);
                self.fill(child, value, present as usize)?;
            }
            Plan::List(Probe { leaf, level, lists }, ref item) => {
                let (leaf, mut items) = (&leaves[&leaf], 0);
                for (definition, repetition) in leaf.levels() {
                    if definition >= level && repetition <= lists {
                        ints.push(items);
                    }
                    items += i64::from(definition > level && repetition <= lists + 1);
                }
                expect(leaf, ints.len() - start, count)?;
                ints.push(items);
                let child = self.add_children(node, 1);
                self.fill(child, item, items as usize)?;
            }
        }
        Ok(())
    }

    fn start_scalars(&mut self, node: usize, scalar: Scalar) {
        self.stripe.starts[node] = match scalar {
            Scalar::Boolean | Scalar::Int | Scalar::Time | Scalar::Duration => self.stripe.ints.len(),
            Scalar::Double => self.stripe.doubles.len(),
            Scalar::Char | Scalar::String | Scalar::Json => self.stripe.strings.count(),
        } as i64;
    }

    /// Returns the number of the first.
    fn add_nodes(&mut self, count: usize) -> usize {
        let first = self.stripe.starts.len();
        self.stripe.starts.resize(first + count, 0);
        self.stripe.children.resize(first + count, 0);
        first
    }

    fn add_children(&mut self, parent: usize, count: usize) -> usize {
        let first = self.add_nodes(count);
        self.stripe.children[parent] = first as i64;
        first
    }

    /// A row of the stripe as one of the file, counted from 1.
    fn row(&self, row: usize) -> u64 {
        self.first_row + row as u64 + 1
    }
}

fn expect(leaf: &Leaf, found: usize, count: usize) -> Result<(), Problem> {
    if found == count { Ok(()) } else { Err(leaf.damaged("it has another count of values than the columns beside it")) }
}
