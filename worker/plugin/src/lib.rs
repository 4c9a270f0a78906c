//! Native functions for rddsh, in safe Rust. Build a `cdylib` that calls [`plugin!`] once, and name the library with
//! `rddsh --plugin`.
//!
//! ```
//! rddsh_plugin::plugin! {
//!     name = words;
//!
//!     /// The longest word of a text, if it has any.
//!     /// @example words.longest("a bc d") ==> Some(bc)
//!     fn longest(text: &str) -> Option<&str> {
//!         text.split_whitespace().max_by_key(|word| word.len())
//!     }
//! }
//! # fn main() { assert_eq!(longest("a bc d"), Some("bc")); }
//! ```
//!
//! | In rddsh | Parameter | Result |
//! |---|---|---|
//! | `Int`, `Double`, `Boolean`, `Char` | `i64`, `f64`, `bool`, `char` | the same |
//! | `String` | `&str` | `&str`, `String` or `Cow<str>` |
//! | `Option[T]`, tuples of 2 to 6 | `Option<T>`, tuples | the same |
//! | `Array[T]` | `Vec<T>`, or with no copy `&[i64]` and `&[f64]` | `Vec<T>` |
//!
//! A function may also return `Result<T, E>`, for any `E: Display`. An error becomes an `IllegalArgumentException`.
//!
//! An argument lasts only for the call:
//!
//! ```compile_fail,E0521
//! rddsh_plugin::plugin! {
//!     name = hoard;
//!
//!     fn keep(text: &'static str) -> bool {
//!         text.is_empty()
//!     }
//! }
//! # fn main() {}
//! ```

#[cfg(panic = "abort")]
compile_error!("build plugins with panic = \"unwind\", or a panic would end the worker and not only its job");

#[doc(hidden)]
pub mod abi;
mod panics;

/// Declares the plugin's name and its functions, which also stay ordinary functions of the module.
///
/// Their `///` comments are what `:help` shows. Names are snake_case.
#[macro_export]
macro_rules! plugin {
    (
        name = $plugin:ident;
        $(
            $(#[doc = $doc:literal])*
            $visibility:vis fn $name:ident $(<$lifetime:lifetime>)? ($($param:ident: $ty:ty),* $(,)?) -> $result:ty
            $body:block
        )+
    ) => {
        $(
            $(#[doc = $doc])*
            $visibility fn $name $(<$lifetime>)? ($($param: $ty),*) -> $result $body
        )+

        #[unsafe(no_mangle)]
        extern "C" fn rddsh_plugin() -> &'static $crate::abi::Manifest {
            static MANIFEST: $crate::abi::Manifest = $crate::abi::Manifest {
                abi_version: $crate::abi::VERSION,
                name: $crate::abi::Text::of(stringify!($plugin)),
                version: $crate::abi::Text::of(env!("CARGO_PKG_VERSION")),
                functions: $crate::abi::Slice::new(&[$({
                    unsafe extern "C" fn __entry(words: *mut u64, host: &$crate::abi::Host) -> bool {
                        // SAFETY: the host passes what `__describe` declares, which is made of the same types.
                        unsafe {
                            $crate::abi::serve(words, host, |mut _call| {
                                let result = $name($({ let $param = _call.argument(); $param }),*);
                                _call.answer(result)
                            })
                        }
                    }

                    const fn __describe $(<$lifetime>)? () -> $crate::abi::Function {
                        $crate::abi::Function {
                            name: $crate::abi::Text::of(stringify!($name)),
                            doc: $crate::abi::Text::of(concat!($($doc, "\n"),*)),
                            params: $crate::abi::Slice::new(const { &[$($crate::abi::Param {
                                name: $crate::abi::Text::of(stringify!($param)),
                                ty: $crate::abi::type_of::<$ty>(),
                            }),*] }),
                            result: $crate::abi::type_of::<$result>(),
                            entry: __entry,
                        }
                    }

                    __describe()
                }),+]),
            };
            $crate::abi::start();
            &MANIFEST
        }
    };
}
