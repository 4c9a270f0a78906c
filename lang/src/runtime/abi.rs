//! How Rust values cross to and from generated code. A built-in's signature is read off these traits, so the type
//! checker and the verifier cannot disagree with the Rust function.

use std::{any::Any, convert::Infallible, marker::PhantomData, ptr, rc::Rc};

pub use super::machine::{Routine, Status};
use super::{Control, Machine};
use crate::{
    builtins::Shape,
    fault::Fault,
    host::RddHandle,
    ir::{Type, TypeInfo},
    text::{json::Habit, pattern::Slot},
};

/// Answers a call from generated code: `body` reads the arguments, and its result is written over them.
///
/// # Safety
/// The other arguments are those of a [`Routine`], whose caller passes what `body` reads and expects an `R`.
#[inline(always)]
pub unsafe fn serve<R: Outcome>(
    control: *const Control,
    context: usize,
    io: *mut u64,
    body: impl FnOnce(&mut Words) -> R,
) -> Status {
    // SAFETY: as the caller promises.
    unsafe {
        Machine::reenter(control, |machine| {
            let machine = ptr::from_mut(machine).cast();
            body(&mut Words { machine, context, next: io }).write(&mut Words { machine, context, next: io })
        })
    }
}

/// A cursor over the words of one call, or of an array.
pub struct Words {
    pub(super) machine: *mut (),
    /// The type that the built-in's `T` stands for, if it has one.
    pub(super) context: usize,
    pub(super) next: *mut u64,
}

impl Words {
    /// # Safety
    /// There is another word.
    #[inline]
    pub(super) unsafe fn take(&mut self) -> u64 {
        self.next = self.next.wrapping_add(1);
        // SAFETY: as the caller promises.
        unsafe { *self.next.sub(1) }
    }

    /// # Safety
    /// There is room for another word.
    #[inline]
    pub(super) unsafe fn put(&mut self, word: u64) {
        // SAFETY: as the caller promises.
        unsafe { *self.next = word };
        self.next = self.next.wrapping_add(1);
    }

    /// The items of an array, or none if it may not be written to.
    ///
    /// # Safety
    /// The next words are an array whose items have the layout of `T`, and no other reference to them is in use.
    #[inline]
    unsafe fn writable<'a, T>(&mut self) -> &'a mut [T] {
        // SAFETY: an array is an address, a length and an owner.
        unsafe {
            match <(usize, usize, usize)>::read(self) {
                (address, length @ 1.., 1..) => std::slice::from_raw_parts_mut(address as *mut T, length),
                _ => &mut [],
            }
        }
    }

    /// # Safety
    /// The call is still going on, and no other reference to the machine is in use.
    #[inline]
    unsafe fn machine<'a, 'h>(&self) -> &'a mut Machine<'h> {
        // SAFETY: as the caller promises.
        unsafe { &mut *self.machine.cast() }
    }
}

/// A Rust type that stands for one of the language's.
pub trait Shaped {
    const SHAPE: Shape;
}

pub trait Argument: Shaped {
    /// # Safety
    /// The next words are a value of this shape, and what it borrows is not used after the built-in returns.
    unsafe fn read(words: &mut Words) -> Self;
}

pub trait Outcome: Shaped {
    /// # Safety
    /// There is room for a value of this shape, and what `self` borrows belongs to the running program.
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault>;
}

/// Declares a type that is one word.
macro_rules! word {
    ($rust:ty, $shape:expr, |$word:ident| $read:expr, |$value:ident| $write:expr) => {
        impl Shaped for $rust {
            const SHAPE: Shape = $shape;
        }

        impl Argument for $rust {
            #[inline]
            unsafe fn read(words: &mut Words) -> Self {
                // SAFETY: as the caller promises.
                let $word = unsafe { words.take() };
                $read
            }
        }

        impl Outcome for $rust {
            #[inline]
            unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
                let $value = self;
                // SAFETY: as the caller promises.
                unsafe { words.put($write) };
                Ok(())
            }
        }
    };
}

word!(i64, Shape::Int, |word| word as i64, |value| value as u64);
// A negative count or position becomes one that is out of every range.
word!(usize, Shape::Int, |word| word as usize, |value| value as u64);
word!(f64, Shape::Double, |word| f64::from_bits(word), |value| value.to_bits());
word!(bool, Shape::Bool, |word| word != 0, |value| u64::from(value));
word!(char, Shape::Char, |word| char::from_u32(word as u32).unwrap_or_default(), |value| u64::from(value));
word!(super::Dynamic, Shape::Dynamic, |word| Self(word), |value| value.0);
word!(super::Generator, Shape::Generator, |word| Self(word as *mut [u64; 2]), |value| value.0 as u64);

macro_rules! tuple {
    ($($field:ident)*) => {
        impl<$($field: Shaped),*> Shaped for ($($field,)*) {
            const SHAPE: Shape = Shape::Tuple(&[$($field::SHAPE),*]);
        }

        impl<$($field: Argument),*> Argument for ($($field,)*) {
            #[inline]
            unsafe fn read(words: &mut Words) -> Self {
                // SAFETY: a tuple is its fields, in order.
                unsafe { ($($field::read(words),)*) }
            }
        }

        impl<$($field: Outcome),*> Outcome for ($($field,)*) {
            #[inline]
            #[allow(non_snake_case)]
            unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
                let ($($field,)*) = self;
                // SAFETY: a tuple is its fields, in order.
                unsafe { $($field.write(words)?;)* }
                Ok(())
            }
        }
    };
}

tuple!(A B);
tuple!(A B C);

impl Shaped for () {
    const SHAPE: Shape = Shape::Tuple(&[]);
}

impl Outcome for () {
    unsafe fn write(self, _: &mut Words) -> Result<(), Fault> {
        Ok(())
    }
}

impl Shaped for Infallible {
    const SHAPE: Shape = Shape::Nothing;
}

impl Outcome for Infallible {
    unsafe fn write(self, _: &mut Words) -> Result<(), Fault> {
        match self {}
    }
}

impl<T: Shaped> Shaped for Result<T, Fault> {
    const SHAPE: Shape = T::SHAPE;
}

impl<T: Outcome> Outcome for Result<T, Fault> {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: the shape is that of `T`.
        unsafe { self?.write(words) }
    }
}

impl<T: Shaped> Shaped for Option<T> {
    const SHAPE: Shape = Shape::Option(&T::SHAPE);
}

impl<T: Argument> Argument for Option<T> {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: an option is a flag and then a value, which is all zeros if it is absent.
        let (is_present, value) = unsafe { <(bool, T)>::read(words) };
        is_present.then_some(value)
    }
}

impl<T: Outcome> Outcome for Option<T> {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: an option is a flag and then a value, which is all zeros if it is absent.
        unsafe {
            words.put(u64::from(self.is_some()));
            match self {
                Some(value) => value.write(words)?,
                None => (0..const { T::SHAPE.width() }).for_each(|_| words.put(0)),
            }
        }
        Ok(())
    }
}

impl Shaped for &str {
    const SHAPE: Shape = Shape::String;
}

impl Argument for &str {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: a string is the address and length of UTF-8. The address of an empty one may be anything.
        unsafe {
            let (address, length) = (words.take().max(1), words.take());
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(address as *const u8, length as usize))
        }
    }
}

/// A built-in can borrow its result only from an argument or a literal, so this copies nothing.
impl Outcome for &str {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: the shapes are the same.
        unsafe { Text([self.as_ptr() as usize, self.len()]).write(words) }
    }
}

/// A string that a built-in has made.
pub struct Text(pub(super) [usize; 2]);

impl Shaped for Text {
    const SHAPE: Shape = Shape::String;
}

impl Outcome for Text {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: a string is two words.
        unsafe { (self.0[0], self.0[1]).write(words) }
    }
}

impl Shaped for String {
    const SHAPE: Shape = Shape::String;
}

impl Outcome for String {
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: the built-in has returned, so the machine is free.
        unsafe { words.machine().concatenate([self.as_str()].into_iter()).write(words) }
    }
}

/// An array of a type that Rust knows, to read.
pub struct Array<'a, T> {
    words: Words,
    length: usize,
    items: PhantomData<&'a T>,
}

impl<T> Clone for Array<'_, T> {
    fn clone(&self) -> Self {
        Self { words: Words { ..self.words }, ..*self }
    }
}

impl<T: Argument> Iterator for Array<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.length = self.length.checked_sub(1)?;
        // SAFETY: the array has another item.
        Some(unsafe { T::read(&mut self.words) })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.length, Some(self.length))
    }
}

impl<T: Shaped> Shaped for Array<'_, T> {
    const SHAPE: Shape = Shape::Array(&T::SHAPE);
}

impl<T: Argument> Argument for Array<'_, T> {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: an array is an address, a length and an owner.
        let (address, length, _) = unsafe { <(usize, usize, usize)>::read(words) };
        Self { words: Words { next: address as *mut u64, ..*words }, length, items: PhantomData }
    }
}

impl Shaped for &[usize] {
    const SHAPE: Shape = Shape::Array(&Shape::Int);
}

impl Argument for &[usize] {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: an array is an address, a length and an owner. The address of an empty one may be anything.
        unsafe {
            let (address, length, _) = <(usize, usize, usize)>::read(words);
            if length == 0 { &[] } else { std::slice::from_raw_parts(address as *const usize, length) }
        }
    }
}

/// A value that is nothing but integers, so that any words are one.
pub trait Integers {
    const SHAPE: Shape;
}

impl Integers for i64 {
    const SHAPE: Shape = Shape::Int;
}

impl<const N: usize> Integers for [i64; N] {
    const SHAPE: Shape = Shape::Tuple(&[Shape::Int; N]);
}

impl Integers for Habit {
    const SHAPE: Shape = Shape::Tuple(&[Shape::Int; size_of::<Habit>() / 8]);
}

impl Integers for Slot {
    const SHAPE: Shape = <(i64, i64)>::SHAPE;
}

impl<T: Integers> Shaped for &mut [T] {
    const SHAPE: Shape = Shape::Array(&T::SHAPE);
}

/// Items to change in place. An array that may not be written to has none.
impl<T: Integers> Argument for &mut [T] {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: the shape gives the items their words, and no built-in takes two of these.
        unsafe { words.writable() }
    }
}

/// An `Array[String]` to put parts of other arguments in, so that cutting up a record allocates nothing.
pub struct Parts<'a> {
    strings: &'a mut [[usize; 2]],
    /// Makes `'a` invariant, so that nothing shorter-lived than an argument can be stored.
    lifetime: PhantomData<&'a mut &'a str>,
}

impl<'a> Parts<'a> {
    #[inline]
    pub fn clear(&mut self) {
        self.strings.fill([0, 0]);
    }

    #[inline]
    pub fn is_empty_at(&self, index: usize) -> bool {
        matches!(self.strings.get(index), Some([_, 0]))
    }

    /// Does nothing if the array has no such item.
    #[inline]
    pub fn set(&mut self, index: usize, part: &'a str) {
        if let Some(string) = self.strings.get_mut(index) {
            *string = [part.as_ptr() as usize, part.len()];
        }
    }
}

impl Shaped for Parts<'_> {
    const SHAPE: Shape = Shape::Array(&Shape::String);
}

impl Argument for Parts<'_> {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: a string is two words, and no built-in takes two of these.
        Self { strings: unsafe { words.writable() }, lifetime: PhantomData }
    }
}

impl<T: Shaped> Shaped for Vec<T> {
    const SHAPE: Shape = Shape::Array(&T::SHAPE);
}

impl<T: Outcome> Outcome for Vec<T> {
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: the built-in has returned, so the machine is free. The new array has room for every item.
        unsafe {
            let (heap, length) = (&mut words.machine().heap, self.len());
            // Looking a type up takes a lock.
            let address = match T::SHAPE {
                shape if shape.is_numbers() => heap.allocate(heap.bytes_layout, length * shape.width()),
                Shape::String => heap.allocate(heap.string_type.layout, length),
                other => heap.allocate(other.to_type(None).expect("arrays of `T` are `Items`").layout, length),
            }?;
            let mut items = Words { next: address, ..*words };
            self.into_iter().try_for_each(|item| item.write(&mut items))?;
            (address as usize, length, super::items::WRITABLE).write(words)
        }
    }
}

impl Shaped for RddHandle {
    const SHAPE: Shape = Shape::Handle;
}

/// A handle as an argument. [`Machine::rdd`] gives what it stands for.
#[derive(Clone, Copy)]
pub struct Handle(pub(super) usize);

word!(Handle, Shape::Handle, |word| Self(word as usize), |value| value.0 as u64);

impl Machine<'_> {
    pub fn rdd(&self, handle: Handle) -> Result<RddHandle, Fault> {
        self.held(handle)
    }

    pub(super) fn held(&self, handle: Handle) -> Result<Rc<dyn Any>, Fault> {
        // SAFETY: a `Handle` is made only from an argument, which is alive during the call.
        (handle.0 != 0).then(|| unsafe { self.heap.handle(handle.0) }).ok_or_else(super::routines::unset_reference)
    }
}

impl Outcome for RddHandle {
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: the built-in has returned, so the machine is free.
        unsafe { words.machine().heap.attach(self).write(words) }
    }
}

impl Shaped for &mut Machine<'_> {
    const SHAPE: Shape = Shape::Hidden;
}

impl Argument for &mut Machine<'_> {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: reading the other arguments does not use the machine.
        unsafe { words.machine() }
    }
}

impl Shaped for Type {
    const SHAPE: Shape = Shape::Hidden;
}

/// The type that `T` stands for in this call. Only a built-in whose signature has a `T` may ask for it.
impl Argument for Type {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: the context of a built-in is null or a type, and types are never freed.
        Self::from_info(unsafe { (words.context as *const TypeInfo).as_ref() }.expect("the built-in is generic"))
    }
}
