//! RDDs that are kept beyond their lineage or their session: checkpoints and published names.

use crate::{
    fault::Fault,
    host::{CheckpointFiles, RddHandle},
    runtime::{Items, Machine, abi::Handle},
};

builtins! {
    fn Runtime::make_checkpoint_dir(machine: &mut Machine, path: &str) -> Result<String, Fault> {
        machine.driver()?.driver.make_checkpoint_dir(path)
    }

    /// The folder is empty for a local checkpoint.
    fn Runtime::checkpoint(machine: &mut Machine, rdd: Handle, folder: &str, element: (Items, &str)) -> Result<(), Fault> {
        let rdd = machine.rdd(rdd)?;
        let files = CheckpointFiles { folder: folder.to_owned(), element: super::driver::element_type(element) };
        machine.driver()?.driver.checkpoint(&rdd, (!folder.is_empty()).then_some(files));
        Ok(())
    }

    fn Runtime::checkpoint_path(machine: &mut Machine, rdd: Handle) -> Result<Option<String>, Fault> {
        let rdd = machine.rdd(rdd)?;
        machine.driver()?.driver.checkpoint_path(&rdd)
    }

    fn Runtime::publish(machine: &mut Machine, rdd: Handle, name: &str, element_type: &str) -> Result<(), Fault> {
        let rdd = machine.rdd(rdd)?;
        machine.driver()?.driver.publish(&rdd, name, element_type)
    }

    fn Runtime::open_published(machine: &mut Machine, name: &str, element_type: &str) -> Result<RddHandle, Fault> {
        machine.driver()?.driver.open_published(name, element_type)
    }

    fn Runtime::published_names(machine: &mut Machine) -> Result<Vec<String>, Fault> {
        machine.driver()?.driver.published_names()
    }

    fn Runtime::unpublish(machine: &mut Machine, name: &str) -> Result<(), Fault> {
        machine.driver()?.driver.unpublish(name)
    }
}
