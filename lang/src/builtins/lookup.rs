//! The tables that tasks look keys up in. `prelude/rdd/lookup.rdd` says what their pages are.

use std::rc::Rc;

use crate::{
    fault::Fault,
    host::{RddHandle, Table},
    ir::Type,
    runtime::{Dynamic, Host, Items, Machine, abi::Handle},
};

builtins! {
    fn Runtime::is_task(machine: &mut Machine) -> bool {
        matches!(machine.host, Host::Task(_))
    }

    /// A handle that a closure may capture, unlike that of the RDD itself.
    fn Runtime::table(machine: &mut Machine, name: i64, pages: Handle) -> Result<RddHandle, Fault> {
        Ok(Rc::new(Table { name: name as u64, rdd: machine.rdd(pages)? }))
    }

    fn Runtime::table_partitions(machine: &mut Machine, name: i64) -> Result<usize, Fault> {
        machine.task()?.io.table_partitions(name as u64).ok_or_else(Fault::rdd_in_task)
    }

    fn Runtime::has_pages(machine: &mut Machine, name: i64) -> Result<bool, Fault> {
        Ok(machine.task()?.pages.get(name as u64).is_some())
    }

    /// What `keep_pages` was given.
    fn Runtime::pages(machine: &mut Machine, name: i64) -> Result<Dynamic, Fault> {
        machine.task()?.pages.get(name as u64).ok_or_else(Fault::rdd_in_task)
    }

    fn Runtime::keep_pages(machine: &mut Machine, name: i64, pages: Dynamic) -> Result<(), Fault> {
        machine.task()?.pages.keep(name as u64, pages);
        Ok(())
    }

    fn Runtime::read_page(
        machine: &mut Machine,
        item: Type,
        name: i64,
        partition: usize,
        page: usize,
    ) -> Result<Items, Fault> {
        machine.read_page(name as u64, partition, page, item)
    }
}
