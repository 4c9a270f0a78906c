//! The process that the program runs in, and its clocks.

use std::{
    convert::Infallible,
    env,
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    sync::LazyLock,
    thread,
    time::{Duration, Instant, SystemTime},
};

use crate::{fault::Fault, runtime::Machine};

/// The longest that a sleeping program takes to notice an interrupt.
const MAX_NAP: Duration = Duration::from_millis(10);

builtins! {
    fn Runtime::version() -> String {
        env!("CARGO_PKG_VERSION").to_owned()
    }

    /// Nanoseconds since some fixed moment, for measuring how long something takes.
    /// @example val start = System.nano_time; System.nano_time >= start ==> true
    fn System::nano_time() -> i64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed().as_nanos() as i64
    }

    /// Milliseconds since the start of 1970, in UTC.
    /// @example System.current_time_millis > 1500000000000L ==> true
    fn System::current_time_millis() -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
    }

    /// Sleeps for a part of the time, so that the loop around it can be interrupted.
    fn Runtime::nap(nanoseconds: i64) -> () {
        thread::sleep(Duration::from_nanos(nanoseconds.max(0) as u64).min(MAX_NAP));
    }

    /// A different number in every call.
    fn Runtime::entropy() -> i64 {
        RandomState::new().hash_one(()) as i64
    }

    fn Runtime::variables() -> Vec<(String, String)> {
        env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect()
    }

    fn Runtime::print_error(text: &str) -> () {
        // There is nowhere left to report a failure of standard error.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// Like the operating system, it keeps the low byte of the status.
    fn Runtime::exit(machine: &mut Machine, status: i64) -> Result<Infallible, Fault> {
        machine.driver()?;
        Err(Fault::exit(status as u8))
    }
}
