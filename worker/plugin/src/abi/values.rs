//! Rust values as the words of a call. The traits cannot be named from outside, so there are no other cases.

// `value!` declares one for the types that borrow.
#![allow(clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]

use std::{borrow::Cow, fmt::Display, ptr, slice};

use super::{Host, Kind, Slice, Type};
use crate::panics;

/// Answers one call. `body` must work for any lifetime, so it cannot keep an argument.
///
/// # Safety
/// `words` hold the arguments that `body` reads, and have room for its answer.
#[inline(always)]
pub unsafe fn serve(words: *mut u64, host: &Host, body: impl for<'a> FnOnce(Call<'a>) -> Option<()>) -> bool {
    let call = Call { host, start: words, next: words };
    panics::catch(|| body(call)).unwrap_or_else(|message| fail(host, true, &message)).is_some()
}

#[cold]
fn fail(host: &Host, is_panic: bool, message: &str) -> Option<()> {
    // SAFETY: the host copies the message.
    unsafe { (host.fail)(host, is_panic, message.as_ptr(), message.len()) };
    None
}

/// A cursor over the words of a call, or of an array. All of its unsafe methods need those to fit the type.
pub struct Call<'a> {
    host: &'a Host,
    start: *mut u64,
    next: *mut u64,
}

impl<'a> Call<'a> {
    /// # Safety
    /// The next words are a `T`.
    #[inline]
    pub unsafe fn argument<T: Argument<'a>>(&mut self) -> T {
        // SAFETY: as the caller promises.
        unsafe { T::read(self) }
    }

    /// # Safety
    /// There is room for a `T`, which borrows only from arguments and from what lasts for ever.
    #[inline]
    pub unsafe fn answer<T: Outcome>(self, value: T) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe { value.write(&mut self.at(self.start)) }
    }

    #[inline]
    fn at(&self, start: *mut u64) -> Self {
        Self { host: self.host, start, next: start }
    }

    #[inline]
    fn advance(&mut self, words: usize) -> *mut u64 {
        let current = self.next;
        self.next = current.wrapping_add(words);
        current
    }

    #[inline]
    unsafe fn take<const N: usize>(&mut self) -> [u64; N] {
        // SAFETY: as the caller promises.
        unsafe { self.advance(N).cast::<[u64; N]>().read() }
    }

    #[inline]
    unsafe fn put<const N: usize>(&mut self, words: [u64; N]) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe { self.advance(N).cast::<[u64; N]>().write(words) };
        Some(())
    }
}

pub const fn type_of<T: Value>() -> Type {
    T::TYPE
}

#[diagnostic::on_unimplemented(message = "rddsh has no type for `{Self}`; see the table in the docs of rddsh_plugin")]
pub trait Value {
    const TYPE: Type;
    const WORDS: usize;
}

#[diagnostic::on_unimplemented(message = "a plugin's function cannot take `{Self}`")]
pub trait Argument<'a>: Value {
    /// # Safety
    /// As for [`Call::argument`].
    unsafe fn read(call: &mut Call<'a>) -> Self;
}

#[diagnostic::on_unimplemented(message = "a plugin's function cannot return `{Self}`")]
pub trait Outcome: Value {
    /// Gives `None` once the host knows of a failure.
    ///
    /// # Safety
    /// As for [`Call::answer`].
    unsafe fn write(self, call: &mut Call) -> Option<()>;
}

/// Declares how a Rust type is laid out, and how it is read and written if it can be.
macro_rules! value {
    (
        [$($item:ident)*] $rust:ty = $kind:ident[$($part:ty),*] in $words:expr
        $(, read |$source:ident| $read:expr)?
        $(, write |$value:pat_param, $target:ident| $write:expr)?
    ) => {
        impl<'a, $($item: Value),*> Value for $rust {
            const TYPE: Type = Type { kind: Kind::$kind, parts: Slice::new(&[$(<$part>::TYPE),*]) };
            const WORDS: usize = $words;
        }

        value!(@read [$($item)*] $rust $(, $source, $read)?);
        value!(@write [$($item)*] $rust $(, $value, $target, $write)?);
    };
    (@read [$($item:ident)*] $rust:ty, $source:ident, $read:expr) => {
        impl<'a, $($item: Argument<'a>),*> Argument<'a> for $rust {
            #[inline]
            unsafe fn read($source: &mut Call<'a>) -> Self {
                // SAFETY: the next words have this type, as the caller promises.
                unsafe { $read }
            }
        }
    };
    (@write [$($item:ident)*] $rust:ty, $value:pat_param, $target:ident, $write:expr) => {
        impl<'a, $($item: Outcome),*> Outcome for $rust {
            #[inline]
            #[allow(non_snake_case)]
            unsafe fn write(self, $target: &mut Call) -> Option<()> {
                let $value = self;
                // SAFETY: there is room for this type, as the caller promises.
                unsafe { $write }
            }
        }
    };
    (@$direction:ident $items:tt $rust:ty) => {};
}

value!([] i64 = INT[] in 1, read |call| call.take::<1>()[0] as i64, write |value, call| call.put([value as u64]));
value!([] bool = BOOLEAN[] in 1, read |call| i64::read(call) != 0, write |value, call| call.put([value.into()]));
value!([] f64 = DOUBLE[] in 1,
    read |call| f64::from_bits(call.take::<1>()[0]),
    write |value, call| call.put([value.to_bits()]));
value!([] char = CHAR[] in 1,
    read |call| char::from_u32(i64::read(call) as u32).unwrap_or_default(),
    write |value, call| call.put([value.into()]));

value!([] &'a str = STRING[] in 2,
    read |call| str::from_utf8_unchecked(items(call.take::<2>())),
    write |text, call| call.put([text.as_ptr() as u64, text.len() as u64]));
value!([] String = STRING[] in 2, write |text, call| {
    let copy = (call.host.store_text)(call.host, text.as_ptr(), text.len());
    if copy.is_null() { None } else { call.put([copy as u64, text.len() as u64]) }
});
value!([] Cow<'a, str> = STRING[] in 2, write |text, call| match text {
    Cow::Borrowed(text) => text.write(call),
    Cow::Owned(text) => text.write(call),
});

value!([T] Option<T> = OPTION[T] in 1 + T::WORDS,
read |call| if bool::read(call) {
    Some(T::read(call))
} else {
    call.advance(T::WORDS);
    None
},
write |option, call| match option {
    Some(value) => (true, value).write(call),
    None => {
        ptr::write_bytes(call.advance(Self::WORDS), 0, Self::WORDS);
        Some(())
    }
});

value!([] &'a [i64] = ARRAY[i64] in 3, read |call| items(call.take::<3>()));
value!([] &'a [f64] = ARRAY[f64] in 3, read |call| items(call.take::<3>()));
value!([T] Vec<T> = ARRAY[T] in 3,
read |call| {
    let [start, length, _] = call.take();
    let mut items = call.at(start as *mut u64);
    (0..length).map(|_| T::read(&mut items)).collect()
},
write |values, call| {
    let start = ptr::NonNull::new((call.host.allocate)(call.host, &T::TYPE, values.len()))?.as_ptr();
    call.put([start as u64, values.len() as u64, 1])?;
    let mut items = call.at(start);
    values.into_iter().try_for_each(|value| value.write(&mut items))
});

macro_rules! tuples {
    ($(($($field:ident)*))*) => {$(
        value!([$($field)*] ($($field),*) = TUPLE[$($field),*] in 0 $(+ $field::WORDS)*,
        read |call| ($($field::read(call)),*),
        write |($($field),*), call| Some(())$(.and_then(|()| $field.write(call)))*);
    )*};
}

tuples!((A B) (A B C) (A B C D) (A B C D E) (A B C D E F));

impl<T: Value, E: Display> Value for Result<T, E> {
    const TYPE: Type = T::TYPE;
    const WORDS: usize = T::WORDS;
}

impl<T: Outcome, E: Display> Outcome for Result<T, E> {
    #[inline]
    unsafe fn write(self, call: &mut Call) -> Option<()> {
        match self {
            // SAFETY: the type is that of `T`.
            Ok(value) => unsafe { value.write(call) },
            Err(error) => fail(call.host, false, &error.to_string()),
        }
    }
}

/// # Safety
/// The words start with the address and the number of items that last for `'a`. With none, any address will do.
#[inline]
unsafe fn items<'a, T, const N: usize>(words: [u64; N]) -> &'a [T] {
    // SAFETY: as the caller promises.
    if words[1] == 0 { &[] } else { unsafe { slice::from_raw_parts(words[0] as *const T, words[1] as usize) } }
}
