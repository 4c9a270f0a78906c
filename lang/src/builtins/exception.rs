//! Raising faults, settling the pending one in a handler, and the classes that handlers name.

use std::{convert::Infallible, iter};

use crate::{
    fault::{Fault, FaultKind},
    runtime::Machine,
};

/// The name, package and superclass of each class of the JVM that `describe` cannot tell by its name.
const CLASSES: &[(&str, &str, &str)] = &[
    ("Exception", "java.lang", "Throwable"),
    ("Error", "java.lang", "Throwable"),
    ("ArithmeticException", "java.lang", "RuntimeException"),
    ("ClassCastException", "java.lang", "RuntimeException"),
    ("IllegalArgumentException", "java.lang", "RuntimeException"),
    ("IllegalStateException", "java.lang", "RuntimeException"),
    ("IndexOutOfBoundsException", "java.lang", "RuntimeException"),
    ("NegativeArraySizeException", "java.lang", "RuntimeException"),
    ("NullPointerException", "java.lang", "RuntimeException"),
    ("UnsupportedOperationException", "java.lang", "RuntimeException"),
    ("ConcurrentModificationException", "java.util", "RuntimeException"),
    ("NoSuchElementException", "java.util", "RuntimeException"),
    ("DateTimeException", "java.time", "RuntimeException"),
    ("DateTimeParseException", "java.time.format", "DateTimeException"),
    ("MatchError", "scala", "RuntimeException"),
    ("ArrayIndexOutOfBoundsException", "java.lang", "IndexOutOfBoundsException"),
    ("StringIndexOutOfBoundsException", "java.lang", "IndexOutOfBoundsException"),
    ("NumberFormatException", "java.lang", "IllegalArgumentException"),
    ("PatternSyntaxException", "java.util.regex", "IllegalArgumentException"),
    ("IllegalFormatException", "java.util", "IllegalArgumentException"),
    ("IOException", "java.io", "Exception"),
    ("EOFException", "java.io", "IOException"),
    ("FileNotFoundException", "java.io", "IOException"),
    ("UnsupportedEncodingException", "java.io", "IOException"),
    ("SparkException", "org.apache.spark", "Exception"),
    ("NotImplementedError", "scala", "Error"),
    ("OutOfMemoryError", "java.lang", "VirtualMachineError"),
    ("StackOverflowError", "java.lang", "VirtualMachineError"),
    ("DuplicateFormatFlagsException", "java.util", "IllegalFormatException"),
    ("FormatFlagsConversionMismatchException", "java.util", "IllegalFormatException"),
    ("IllegalFormatArgumentIndexException", "java.util", "IllegalFormatException"),
    ("IllegalFormatCodePointException", "java.util", "IllegalFormatException"),
    ("IllegalFormatConversionException", "java.util", "IllegalFormatException"),
    ("IllegalFormatFlagsException", "java.util", "IllegalFormatException"),
    ("IllegalFormatPrecisionException", "java.util", "IllegalFormatException"),
    ("IllegalFormatWidthException", "java.util", "IllegalFormatException"),
    ("MissingFormatArgumentException", "java.util", "IllegalFormatException"),
    ("MissingFormatWidthException", "java.util", "IllegalFormatException"),
    ("UnknownFormatConversionException", "java.util", "IllegalFormatException"),
];

/// The package and the superclass of a class.
fn describe(class: &str) -> (&'static str, &'static str) {
    match CLASSES.iter().find(|(name, ..)| *name == class) {
        Some(&(_, package, superclass)) => (package, superclass),
        None => ("java.lang", if class.ends_with("Error") { "Error" } else { "Exception" }),
    }
}

fn take_pending(machine: &mut Machine) -> Fault {
    machine.faults.pop().unwrap_or_else(|| Fault::fatal("no fault is being handled"))
}

builtins! {
    /// An empty `help` is none, and the name of the class stands in for an empty `message`.
    fn Runtime::throw_new(class_name: &str, message: &str, help: &str) -> Result<Infallible, Fault> {
        let fault = Fault::exception(class_name, if message.is_empty() { class_name } else { message });
        Err(if help.is_empty() { fault } else { fault.help(help) })
    }

    /// The class and the message of the pending fault, and whether it ended a task. It fails again if that cannot be
    /// caught.
    fn Runtime::pending(machine: &mut Machine) -> Result<(String, String, bool), Fault> {
        match machine.faults.last() {
            Some(Fault { kind: FaultKind::Exception(class), message, ended_task, .. }) => {
                Ok((class.to_string(), if **class == **message { String::new() } else { message.clone() }, *ended_task))
            }
            _ => Err(take_pending(machine)),
        }
    }

    fn Runtime::is_subclass(class_name: &str, ancestor: &str) -> bool {
        let superclass = |&class: &&str| (class != "Throwable").then(|| describe(class).1);
        iter::successors(Some(class_name), superclass).any(|class| class == ancestor)
    }

    fn Runtime::package_of(class_name: &str) -> &'static str {
        describe(class_name).0
    }

    fn Runtime::handled(machine: &mut Machine) -> () {
        machine.faults.pop();
    }

    /// Goes on with the pending fault, and forgets the one that was being handled when it happened.
    fn Runtime::supersede(machine: &mut Machine) -> Result<Infallible, Fault> {
        let newer = take_pending(machine);
        let older = take_pending(machine);
        // What cannot be caught, such as Ctrl-C, must not turn into something that can.
        Err(if matches!(older.kind, FaultKind::Exception(_)) { newer } else { older })
    }

    fn Runtime::rethrow(machine: &mut Machine) -> Result<Infallible, Fault> {
        Err(take_pending(machine))
    }
}
