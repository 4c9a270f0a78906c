//! Sessions with no engine behind them.

use std::{cell::RefCell, rc::Rc, thread};

use rddsh_lang::{source::Source, *};

/// Runs `work` on a stack that is large enough for a session.
pub fn on_large_stack<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap()
}

/// Keeps the step of each narrow RDD, and runs nothing.
#[derive(Clone, Default)]
pub struct Recorder(pub Rc<RefCell<Vec<ShippedClosure>>>);

impl Driver for Recorder {
    fn define(&mut self, how: Derivation, _: RecordCodec, _: Option<u64>) -> Result<RddHandle, Fault> {
        if let Derivation::Narrow { step, .. } = how {
            self.0.borrow_mut().push(step);
        }
        Ok(Rc::new(()))
    }

    fn locate(&mut self, _: &Bookmark) -> Option<Place> {
        None
    }

    fn parquet_fields(&mut self, _: &str) -> Result<Vec<columnar::Field>, Fault> {
        Ok(Vec::new())
    }

    fn default_parallelism(&self) -> usize {
        2
    }

    fn id(&self, _: &RddHandle) -> u64 {
        0
    }

    fn partitioner(&self, _: &RddHandle) -> Option<u64> {
        None
    }

    fn set_persisted(&mut self, _: &RddHandle, _: Option<StorageLevel>) {}

    fn print(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn draw(&mut self, _: Figure) -> Result<(), Fault> {
        Ok(())
    }

    fn remark(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn output_style(&self) -> OutputStyle {
        OutputStyle::default()
    }

    fn save_file(&mut self, _: &RddHandle, _: ShippedClosure, _: &str, _: &str) -> Result<JobOutput, Fault> {
        Err(refusal())
    }

    fn read_script(&mut self, _: &str, _: &str) -> Result<Source, Fault> {
        Err(refusal())
    }

    fn partitions(&mut self, _: &RddHandle) -> Result<usize, Fault> {
        Err(refusal())
    }

    fn collect(&mut self, _: &RddHandle, _: &[usize]) -> Result<JobOutput, Fault> {
        Err(refusal())
    }

    fn save(&mut self, _: &RddHandle, _: ShippedClosure, _: &str, _: SaveFormat) -> Result<JobOutput, Fault> {
        Err(refusal())
    }
}

impl Keeper for Recorder {
    fn make_checkpoint_dir(&mut self, _: &str) -> Result<String, Fault> {
        Err(refusal())
    }

    fn checkpoint(&mut self, _: &RddHandle, _: Option<CheckpointFiles>) {}

    fn checkpoint_path(&mut self, _: &RddHandle) -> Result<Option<String>, Fault> {
        Err(refusal())
    }

    fn publish(&mut self, _: &RddHandle, _: &str, _: &str) -> Result<(), Fault> {
        Err(refusal())
    }

    fn open_published(&mut self, _: &str, _: &str) -> Result<RddHandle, Fault> {
        Err(refusal())
    }

    fn published_names(&mut self) -> Result<Vec<String>, Fault> {
        Err(refusal())
    }

    fn unpublish(&mut self, _: &str) -> Result<(), Fault> {
        Err(refusal())
    }
}

fn refusal() -> Fault {
    Fault::fatal("this driver has no files and no workers")
}
