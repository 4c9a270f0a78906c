//! Everything behind `sc.text_file`, from a path to blocks of whole lines.
//!
//! [`splits`] finds the files and fixes their lengths. A [`TextReader`] then reads one split, any number of times,
//! and either gives the same bytes or fails.

mod blocks;
mod error;
mod format;
mod numbering;
mod reader;
mod split;
#[cfg(test)]
mod tests;

pub use error::TextError;
pub use numbering::locate;
pub use reader::TextReader;
pub use split::{TextSplit, splits, whole_files};
