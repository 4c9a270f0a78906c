//! Checkpoints and published names, as a program asks for them.

use std::{fs, rc::Rc};

use lang::{CheckpointFiles, Fault, Keeper, RddHandle};
use worker::{files::local_path, io_fault};

use super::{ClusterDriver, explain, handle, id, working_dir};

impl Keeper for ClusterDriver {
    fn make_checkpoint_dir(&mut self, path: &str) -> Result<String, Fault> {
        let unusable = |cause: &str| io_fault(format_args!("cannot keep checkpoints in {path}: {cause}"));
        let local =
            local_path(path).filter(|local| !local.is_empty()).ok_or_else(|| unusable("it is not a local path"))?;
        let parent = working_dir()?.join(local);
        // Workers may run as another user, so the folder gets the usual mode and not a temporary one's.
        let create = |()| {
            tempfile::Builder::new().prefix("rddsh-").disable_cleanup(true).make_in(&parent, |new| fs::create_dir(new))
        };
        let folder = fs::create_dir_all(&parent).and_then(create).map_err(|cause| unusable(&cause.to_string()))?;
        folder.path().to_str().map(str::to_owned).ok_or_else(|| unusable("its whole path is not UTF-8"))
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
