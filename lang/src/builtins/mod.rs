//! The first-order functions of the standard library, in Rust. Each is declared once, with `builtins!`.
//!
//! The checker, the verifier and generated code all take its signature from the types of the Rust function.
//! Higher-order functions are in `prelude/`, in the language itself, so that they can be inlined.

/// Declares a table of built-ins. `fn Type.name` is a method, whose receiver is the first parameter that the
/// language sees; `fn Object::name` is a member of an object. A parameter may be the `&mut Machine`, or the `Type`
/// that `T` stands for. A result that borrows from an argument says so with the lifetime `'a`.
macro_rules! builtins {
    ($(
        $(#[doc = $doc:literal])*
        fn $owner:ident $separator:tt $name:ident($($param:ident: $ty:ty),* $(,)?) -> $result:ty $body:block
    )*) => {
        pub(super) static BUILTINS: &[$crate::builtins::Builtin] = &[$({
            use $crate::{builtins::Signature, runtime::{Control, abi}};

            #[inline(always)]
            #[allow(clippy::extra_unused_lifetimes, clippy::needless_lifetimes, clippy::unused_unit)]
            fn body<'a>($($param: $ty),*) -> $result $body

            #[allow(clippy::extra_unused_lifetimes)]
            fn signature<'a>() -> Signature {
                let params = vec![$((stringify!($param), <$ty as abi::Shaped>::SHAPE)),*];
                Signature::new(params, <$result as abi::Shaped>::SHAPE)
            }

            #[allow(unsafe_code, unused_variables)]
            unsafe extern "C" fn routine(control: *const Control, context: usize, io: *mut u64) -> abi::Status {
                // SAFETY: the verifier has held the call against `signature`, which is made of these same types.
                unsafe { abi::serve(control, context, io, |words| {
                    $(let $param = abi::Argument::read(words);)*
                    body($($param),*)
                }) }
            }

            $crate::builtins::Builtin {
                name: concat!(stringify!($owner), ".", stringify!($name)),
                is_method: matches!(stringify!($separator).as_bytes(), b"."),
                doc: concat!($($doc, "\n"),*),
                signature: &signature,
                routine,
                context: 0,
            }
        }),*];
    };
}

mod array;
mod character;
mod csv;
mod driver;
mod exception;
mod json;
mod keeping;
mod keys;
mod lookup;
mod math;
mod number;
mod output;
mod parquet;
mod parsing;
mod patterns;
mod pile;
mod position;
mod regex;
mod rejects;
mod shape;
mod sorting;
mod string;
mod summary;
mod system;
mod task;
mod time;

use std::{collections::HashMap, sync::LazyLock};

pub use self::{
    regex::{plain_separator, with_regex, with_separator},
    shape::Shape,
};
use crate::{
    ir::Type,
    plugins,
    runtime::{Native, abi::Routine},
};

pub struct Builtin {
    /// Such as `String.starts_with`. IR refers to it by this.
    pub name: &'static str,
    pub is_method: bool,
    pub doc: &'static str,
    pub routine: Routine,
    /// What the routine is given as its context, unless it has a `T`.
    pub context: usize,
    signature: &'static (dyn Fn() -> Signature + Sync),
}

struct Signature {
    params: Vec<(&'static str, Shape)>,
    result: Shape,
}

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    [
        array::BUILTINS,
        character::BUILTINS,
        csv::BUILTINS,
        driver::BUILTINS,
        exception::BUILTINS,
        keeping::BUILTINS,
        keys::BUILTINS,
        lookup::BUILTINS,
        json::BUILTINS,
        math::BUILTINS,
        number::BUILTINS,
        output::BUILTINS,
        parquet::BUILTINS,
        parsing::BUILTINS,
        patterns::BUILTINS,
        pile::BUILTINS,
        position::BUILTINS,
        regex::BUILTINS,
        rejects::BUILTINS,
        sorting::BUILTINS,
        string::BUILTINS,
        summary::BUILTINS,
        system::BUILTINS,
        task::BUILTINS,
        time::BUILTINS,
    ]
    .into_iter()
    .flatten()
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<HashMap<&str, &Builtin>> =
        LazyLock::new(|| all().map(|builtin| (builtin.name, builtin)).collect());
    BY_NAME.get(name).copied().or_else(|| plugins::find(name))
}

impl Signature {
    fn new(mut params: Vec<(&'static str, Shape)>, result: Shape) -> Self {
        params.retain(|(_, shape)| !matches!(shape, Shape::Hidden));
        Self { params, result }
    }

    fn is_generic(&self) -> bool {
        self.params.iter().map(|(_, shape)| shape).chain([&self.result]).any(|shape| shape.to_type(None).is_none())
    }
}

impl Builtin {
    /// A function of a plugin. Like the others, it lasts as long as the process.
    pub fn native(native: Native, doc: &'static str, params: Vec<(&'static str, Shape)>, result: Shape) -> Self {
        Self {
            name: native.name,
            is_method: false,
            doc,
            routine: Native::call,
            context: Box::into_raw(Box::new(native)) as usize,
            signature: Box::leak(Box::new(move || Signature::new(params.clone(), result))),
        }
    }

    /// The built-in as the prelude would declare it.
    pub fn declaration(&self) -> String {
        let signature = (self.signature)();
        let params = signature.params.iter().skip(usize::from(self.is_method));
        let params: Vec<_> = params.map(|(name, shape)| format!("{name}: {shape}")).collect();
        let list = if params.is_empty() { String::new() } else { format!("({})", params.join(", ")) };
        let (generics, name) =
            (if signature.is_generic() { "[T]" } else { "" }, self.name.rsplit('.').next().unwrap_or(self.name));
        format!("def {name}{generics}{list}: {}", signature.result)
    }

    /// Whether a call with these types is right, where `T` is `item`.
    pub(crate) fn accepts(&self, item: Option<Type>, args: &[Type], result: Type) -> bool {
        let signature = (self.signature)();
        (item.is_none() || self.context == 0)
            && signature.params.iter().map(|(_, shape)| shape.to_type(item)).eq(args.iter().copied().map(Some))
            && signature.result.to_type(item) == Some(result)
    }
}
