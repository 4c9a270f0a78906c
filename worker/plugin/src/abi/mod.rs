//! The C ABI between rddsh and a plugin, as `rddsh_plugin.h` documents it. It is for the host and for
//! [`plugin!`](crate::plugin), and holds all of a plugin's `unsafe`.
#![allow(unsafe_code)]

mod values;

use std::{ffi::c_void, slice, str::Utf8Error};

pub use self::values::{Call, serve, type_of};
pub use crate::panics::record_from_now_on as start;

/// Changes with anything in this file, or with how a value is laid out in words.
pub const VERSION: u32 = 1;
/// The one symbol of a plugin: a function that takes nothing and returns the address of its [`Manifest`].
pub const SYMBOL: &str = "rddsh_plugin";

#[repr(C)]
pub struct Manifest {
    /// It comes first in every version.
    pub abi_version: u32,
    pub name: Text,
    pub version: Text,
    pub functions: Slice<Function>,
}

#[repr(C)]
pub struct Function {
    pub name: Text,
    pub doc: Text,
    pub params: Slice<Param>,
    pub result: Type,
    /// Reads its arguments from `words` and writes its result over them, or returns false.
    pub entry: unsafe extern "C" fn(words: *mut u64, host: &Host) -> bool,
}

#[repr(C)]
pub struct Param {
    pub name: Text,
    pub ty: Type,
}

#[repr(C)]
pub struct Type {
    pub kind: Kind,
    /// The fields of a tuple, or the one item of an option or an array.
    pub parts: Slice<Type>,
}

/// Not an enum, since a library may hold any number here.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(u32);

impl Kind {
    pub const BOOLEAN: Self = Self(0);
    pub const INT: Self = Self(1);
    pub const DOUBLE: Self = Self(2);
    pub const CHAR: Self = Self(3);
    pub const STRING: Self = Self(4);
    pub const OPTION: Self = Self(5);
    pub const TUPLE: Self = Self(6);
    pub const ARRAY: Self = Self(7);
}

/// What rddsh does for one call. A function that returns null has failed the call.
#[repr(C)]
pub struct Host {
    pub state: *mut c_void,
    /// Copies UTF-8 into the program's memory.
    pub store_text: unsafe extern "C" fn(host: &Host, start: *const u8, length: usize) -> *const u8,
    /// Zeroed room for the items of an array.
    pub allocate: unsafe extern "C" fn(host: &Host, item: &Type, count: usize) -> *mut u64,
    /// Says why the call is about to return false. A program cannot catch a panic.
    pub fail: unsafe extern "C" fn(host: &Host, is_panic: bool, message: *const u8, length: usize),
}

/// A `&'static [T]` that C can write.
#[repr(C)]
pub struct Slice<T> {
    start: *const T,
    length: usize,
}

// SAFETY: it stands for a shared reference.
unsafe impl<T: Sync> Sync for Slice<T> {}

impl<T> Slice<T> {
    pub const fn new(items: &'static [T]) -> Self {
        Self { start: items.as_ptr(), length: items.len() }
    }

    pub fn items(&self) -> &'static [T] {
        // SAFETY: it was made of such a slice, and libraries are never unloaded. In C an empty one may be null.
        if self.length == 0 { &[] } else { unsafe { slice::from_raw_parts(self.start, self.length) } }
    }
}

pub type Text = Slice<u8>;

impl Text {
    pub const fn of(text: &'static str) -> Self {
        Self::new(text.as_bytes())
    }

    pub fn to_str(&self) -> Result<&'static str, Utf8Error> {
        str::from_utf8(self.items())
    }
}
