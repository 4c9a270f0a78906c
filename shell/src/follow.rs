//! `--every`: runs one program again and again, on the input so far.

use std::time::Duration;

use lang::Prepared;

use crate::shell::{Shell, Status};

/// Ends with standard input if the program reads that, and then with the status of the last round. A round that fails
/// does not end it, as more input may be all that is missing.
pub fn run(shell: &mut Shell, program: &Prepared, every: Duration) -> Status {
    loop {
        shell.streams().start_round();
        let status = shell.run_as_script(program);
        if !matches!(status, Status::Success | Status::Failed) {
            return status;
        }
        loop {
            if shell.input().has_ended() {
                return status;
            }
            match shell.input().wait(every) {
                Ok(true) => break,
                Ok(false) => {}
                Err(fault) => return shell.report_fault(fault),
            }
        }
    }
}
