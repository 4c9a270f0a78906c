//! Checkpoints and published names, as a program asks for them.

use std::rc::Rc;

use lang::{CheckpointFiles, Fault, Keeper, RddHandle};
use worker::save::new_checkpoint_folder;

use super::{ClusterDriver, explain, handle, id, working_dir};

impl Keeper for ClusterDriver {
    fn make_checkpoint_dir(&mut self, path: &str) -> Result<String, Fault> {
        new_checkpoint_folder(path, &working_dir()?)
    }

    fn checkpoint(&mut self, rdd: &RddHandle, files: Option<CheckpointFiles>) {
        self.mark(handle(rdd), files);
    }

    fn checkpoint_path(&mut self, rdd: &RddHandle) -> Result<Option<String>, Fault> {
        self.await_checkpoint(id(rdd))
    }

    fn publish(&mut self, rdd: &RddHandle, name: &str, element_type: &str) -> Result<(), Fault> {
        self.context.publish(handle(rdd), name, element_type).map_err(explain)
    }

    fn open_published(&mut self, name: &str, element_type: &str) -> Result<RddHandle, Fault> {
        Ok(Rc::new(self.context.open_published(name, element_type).map_err(explain)?))
    }

    fn published_names(&mut self) -> Result<Vec<String>, Fault> {
        self.context.published_names().map_err(explain)
    }

    fn unpublish(&mut self, name: &str) -> Result<(), Fault> {
        self.context.unpublish(name).map_err(explain)
    }
}
