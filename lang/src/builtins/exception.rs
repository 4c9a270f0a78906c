//! Raising faults, and settling the pending one in a handler.

use std::convert::Infallible;

use crate::{
    fault::{Fault, FaultKind},
    runtime::Machine,
};

fn take_pending(machine: &mut Machine) -> Fault {
    machine.faults.pop().unwrap_or_else(|| Fault::fatal("no fault is being handled"))
}

builtins! {
    /// An empty `help` is none.
    fn Runtime::throw_new(class_name: &str, message: &str, help: &str) -> Result<Infallible, Fault> {
        let fault = Fault::exception(class_name, if message.is_empty() { class_name } else { message });
        Err(if help.is_empty() { fault } else { fault.help(help) })
    }

    /// The class and the message of the pending fault. It fails again if that cannot be caught.
    fn Runtime::pending(machine: &mut Machine) -> Result<(String, String), Fault> {
        match machine.faults.last() {
            Some(Fault { kind: FaultKind::Exception(class), message, .. }) => Ok((class.to_string(), message.clone())),
            _ => Err(take_pending(machine)),
        }
    }

    fn Runtime::handled(machine: &mut Machine) -> () {
        machine.faults.pop();
    }

    fn Runtime::rethrow(machine: &mut Machine) -> Result<Infallible, Fault> {
        Err(take_pending(machine))
    }
}
