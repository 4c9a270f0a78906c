//! Failures that are not the fault of a task's code, and that the master may overcome. No program can catch them.

use engine::{BlockId, Report, Setback, Unfetched, WorkerId};
use lang::Fault;
use serde::{Deserialize, Serialize};

use crate::scratch::ScratchError;

#[derive(Debug)]
pub enum Trouble {
    /// Input is no longer on this worker, or on the one named.
    Lost(Option<WorkerId>, Loss),
    Unfetched(Unfetched),
    /// With the fault to report if no other worker does better.
    Disk(Fault),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Loss {
    /// The first is the one that was asked for.
    pub blocks: Vec<BlockId>,
    /// What was wrong with it, if it was not merely evicted.
    pub damage: Option<String>,
}

impl Loss {
    pub fn absent(blocks: Vec<BlockId>) -> Self {
        Self { blocks, damage: None }
    }
}

impl Trouble {
    /// Tells the master, and returns the fault that ends the task.
    pub fn note_in(self, report: &mut Report) -> Fault {
        match self {
            Self::Lost(holder, Loss { blocks, damage }) => {
                let cause = damage.as_deref().unwrap_or("a block was evicted before it could be read");
                let fault = Fault::fatal(format!("{cause}, and computing it again did not help"));
                report.setback = Some(Setback::Lost { holder, blocks, damage });
                fault
            }
            Self::Unfetched(unfetched) => Fault::fatal(&report.unfetched.insert(unfetched).cause),
            Self::Disk(fault) => {
                report.setback = Some(Setback::Disk(fault.message.clone()));
                fault
            }
        }
    }
}

impl From<ScratchError> for Trouble {
    fn from(error: ScratchError) -> Self {
        let help = "what does not fit in `--memory` goes to the folder that TMPDIR names";
        Self::Disk(Fault::fatal(error.to_string()).help(help))
    }
}

impl From<Loss> for Trouble {
    fn from(loss: Loss) -> Self {
        Self::Lost(None, loss)
    }
}
