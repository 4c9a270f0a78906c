//! Calls from generated code to a plugin, and from the plugin back to the heap. Values cross as the words they are.

use std::{ptr, slice};

use rddsh_plugin::abi::{self, Host};

use super::{Control, Machine, machine::Status};
use crate::{
    fault::Fault,
    ir::{Kind, Type},
};

/// One function of a plugin.
pub struct Native {
    /// With the plugin's, as in `inet.parse`.
    pub name: &'static str,
    pub function: &'static abi::Function,
}

/// What [`Host::state`] points to.
struct Call<'m, 'h> {
    native: &'static Native,
    machine: &'m mut Machine<'h>,
    fault: Option<Fault>,
}

impl Native {
    /// The routine of every such function.
    ///
    /// # Safety
    /// `context` is the address of a `Native` that is never freed, and `io` fits the types that it declares.
    pub unsafe extern "C" fn call(control: *const Control, context: usize, io: *mut u64) -> Status {
        // SAFETY: as the caller promises. That the plugin keeps to the ABI is what its operator vouched for.
        unsafe {
            let native = &*(context as *const Self);
            Machine::reenter(control, |machine| {
                let mut call = Call { native, machine, fault: None };
                let host = Host { state: (&raw mut call).cast(), store_text, allocate, fail };
                if (native.function.entry)(io, &host) { Ok(()) } else { Err(call.into_fault()) }
            })
        }
    }
}

impl Call<'_, '_> {
    /// # Safety
    /// `host` belongs to a call that is going on.
    unsafe fn of<'c>(host: &Host) -> &'c mut Self {
        // SAFETY: as the caller promises. `Native::call` leaves the state alone meanwhile.
        unsafe { &mut *host.state.cast() }
    }

    #[cold]
    fn into_fault(self) -> Fault {
        self.fault.unwrap_or_else(|| Fault::fatal(format!("{} failed, and did not say why", self.native.name)))
    }

    fn or_null<T>(&mut self, address: Result<*mut T, Fault>) -> *mut T {
        address.unwrap_or_else(|fault| {
            self.fault = Some(fault);
            ptr::null_mut()
        })
    }
}

unsafe extern "C" fn store_text(host: &Host, start: *const u8, length: usize) -> *const u8 {
    // SAFETY: as the ABI requires.
    let (call, text) = unsafe { (Call::of(host), bytes(start, length)) };
    let address = call.machine.heap.store_bytes([text].into_iter(), length);
    call.or_null(address.map(|address| address as *mut u8))
}

unsafe extern "C" fn allocate(host: &Host, item: &abi::Type, count: usize) -> *mut u64 {
    // SAFETY: as the ABI requires.
    let call = unsafe { Call::of(host) };
    let heap = &mut call.machine.heap;
    // Finding a type takes a lock, which the usual arrays are spared.
    let layout = match item.kind {
        abi::Kind::STRING => heap.string_type.layout,
        _ if item.parts.items().is_empty() => heap.bytes_layout,
        _ => laid_out_like(item).layout,
    };
    let address = heap.allocate(layout, count);
    call.or_null(address)
}

unsafe extern "C" fn fail(host: &Host, is_panic: bool, message: *const u8, length: usize) {
    // SAFETY: as the ABI requires.
    let (call, message) = unsafe { (Call::of(host), String::from_utf8_lossy(bytes(message, length))) };
    let name = call.native.name;
    call.fault = Some(match is_panic {
        true => Fault::fatal(format!("the plugin function {name} panicked: {message}")),
        false => Fault::exception("IllegalArgumentException", format!("{name}: {message}")),
    });
}

/// A type whose references are in the same words, which is all that the collector asks.
fn laid_out_like(ty: &abi::Type) -> Type {
    let (word, parts) = (Type::new(Kind::Int), ty.parts.items().iter().map(laid_out_like));
    match ty.kind {
        abi::Kind::STRING => Type::new(Kind::String),
        abi::Kind::ARRAY => Type::new(Kind::Array(Type::record(parts))),
        abi::Kind::OPTION => Type::record([word].into_iter().chain(parts)),
        abi::Kind::TUPLE => Type::record(parts),
        _ => word,
    }
}

/// # Safety
/// There are that many bytes at `start`, unless there are none.
unsafe fn bytes<'a>(start: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: as the caller promises.
    if length == 0 { &[] } else { unsafe { slice::from_raw_parts(start, length) } }
}
