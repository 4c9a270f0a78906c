//! What the steps of a task ask of the worker, and accumulators.

use crate::{
    fault::{Fault, FaultKind, Record},
    host::{AccumulatorUpdate, Pipe},
    ir::Type,
    runtime::{Columns, Items, Machine, abi::Array, routines},
};

pub(super) fn totals<'m>(machine: &'m mut Machine, accumulator: u64) -> &'m mut AccumulatorUpdate {
    let all = &mut machine.accumulators;
    let position = all.binary_search_by_key(&accumulator, |totals| totals.accumulator).unwrap_or_else(|position| {
        all.insert(position, AccumulatorUpdate { accumulator, ..AccumulatorUpdate::default() });
        position
    });
    &mut all[position]
}

#[inline]
pub(super) fn accumulate(machine: &mut Machine, update: AccumulatorUpdate) -> Result<(), Fault> {
    let totals = totals(machine, update.accumulator);
    totals.long_sum = totals.long_sum.checked_add(update.long_sum).ok_or_else(routines::overflow)?;
    totals.double_sum += update.double_sum;
    totals.count += update.count;
    totals.items.extend(update.items);
    Ok(())
}

/// The totals, which only the driver has.
fn final_totals<'m>(machine: &'m mut Machine, accumulator: usize) -> Result<&'m mut AccumulatorUpdate, Fault> {
    machine.driver().map_err(|_| Fault::fatal("a task can only add to an accumulator; the driver reads it"))?;
    Ok(totals(machine, accumulator as u64))
}

builtins! {
    /// The number of the next input that no step has taken.
    fn Runtime::claim_input(machine: &mut Machine) -> Result<usize, Fault> {
        let task = machine.task()?;
        task.inputs += 1;
        Ok(task.inputs - 1)
    }

    /// As in Spark, it is 0 on the driver.
    fn Runtime::partition_id(machine: &mut Machine) -> usize {
        machine.task().map_or(0, |task| task.partition())
    }

    /// The next records of an input, or none at its end.
    fn Runtime::read(machine: &mut Machine, item: Type, input: usize) -> Result<Columns, Fault> {
        machine.read_input(input, item)
    }

    fn Runtime::write_line(machine: &mut Machine, line: &str) -> Result<(), Fault> {
        let io = &mut machine.task()?.io;
        io.write_text(line).and_then(|()| io.write_text("\n"))
    }

    /// The lines that a program prints when it is given these.
    fn Runtime::pipe(
        machine: &mut Machine,
        command: Array<&str>,
        env: Array<(&str, &str)>,
        lines: Array<&str>,
    ) -> Result<Vec<String>, Fault> {
        let output = machine.task()?.io.pipe(Pipe {
            command: command.map(str::to_owned).collect(),
            environment: env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            input: lines.flat_map(|line| [line, "\n"]).collect(),
        })?;
        Ok(String::from_utf8_lossy(&output).lines().map(str::to_owned).collect())
    }

    /// Whether the pending fault is one that a record may explain, and has none yet.
    fn Runtime::wants_record(machine: &mut Machine) -> bool {
        machine.faults.last().is_some_and(|fault| fault.record.is_none() && fault.kind != FaultKind::Cancelled)
    }

    /// Notes the record that the task is at, and adds it to the pending fault if that has none. It is item `index` of
    /// what was last read from `input`, unless that is negative.
    fn Runtime::note_record(machine: &mut Machine, text: &str, input: i64, index: usize) -> Result<(), Fault> {
        let noted = usize::try_from(input).ok().map(|input| (input, index));
        machine.task()?.noted = noted;
        if let Some(pending) = machine.faults.len().checked_sub(1)
            && machine.faults[pending].record.is_none()
        {
            let io = &mut machine.task()?.io;
            // The fault is worth more without a place than a failure to find one.
            let place = noted.and_then(|(input, index)| io.locate(input, index).ok()?);
            machine.faults[pending].record = Some(Record::new(text, place));
        }
        Ok(())
    }

    fn Runtime::accumulate(machine: &mut Machine, id: usize, long_sum: i64, double_sum: f64) -> Result<(), Fault> {
        accumulate(
            machine,
            AccumulatorUpdate {
                accumulator: id as u64,
                count: 1,
                long_sum,
                double_sum,
                ..AccumulatorUpdate::default()
            },
        )
    }

    fn Runtime::accumulate_items(machine: &mut Machine, id: usize, items: Items) -> Result<(), Fault> {
        totals(machine, id as u64).items.push(items.encode()?.to_vec());
        Ok(())
    }

    /// The count and the two sums.
    fn Runtime::accumulated(machine: &mut Machine, id: usize) -> Result<(i64, i64, f64), Fault> {
        final_totals(machine, id).map(|totals| (totals.count, totals.long_sum, totals.double_sum))
    }

    fn Runtime::accumulated_items(machine: &mut Machine, item: Type, id: usize) -> Result<Items, Fault> {
        let batches: Vec<_> = final_totals(machine, id)?.items.iter().map(|batch| batch.as_slice().into()).collect();
        machine.decode_all(&batches, item)
    }

    fn Runtime::reset_accumulator(machine: &mut Machine, id: usize) -> Result<(), Fault> {
        *final_totals(machine, id)? = AccumulatorUpdate { accumulator: id as u64, ..AccumulatorUpdate::default() };
        Ok(())
    }
}
