//! Gathers the compressed pages of a column until its row group is complete.
//!
//! The crate's own writer of pages leaves out their checksums, so their headers are written here.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::{
    column::page::{CompressedPage, Page, PageWriteSpec, PageWriter},
    errors::{ParquetError, Result},
};

use crate::lock;

/// Its clones share the pages.
#[derive(Clone, Default)]
pub struct Pages(Arc<Mutex<Vec<u8>>>);

impl Pages {
    pub fn take(&self) -> Bytes {
        std::mem::take(&mut *lock(&self.0)).into()
    }
}

impl PageWriter for Pages {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        let (header, mut bytes) = (header(&page)?, lock(&self.0));
        let offset = bytes.len() as u64;
        bytes.extend_from_slice(&header);
        bytes.extend_from_slice(page.data());
        Ok(PageWriteSpec {
            page_type: page.page_type(),
            uncompressed_size: header.len() + page.uncompressed_size(),
            compressed_size: header.len() + page.compressed_size(),
            num_values: page.num_values(),
            offset,
            bytes_written: bytes.len() as u64 - offset,
        })
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The `PageHeader` of `parquet.thrift`, in Thrift's compact protocol. There a field starts with a byte that has its
/// type, and above that how much higher its number is than that of the last.
fn header(page: &CompressedPage) -> Result<Vec<u8>> {
    const STRUCT: u8 = 12;
    const END: u8 = 0;
    let size = |bytes: usize| i32::try_from(bytes).map_err(|_| ParquetError::General("a row is over 2 GiB".to_owned()));
    let checksum = crc32fast::hash(page.data()).cast_signed();
    let (count, encoding, mut out) = (size(page.num_values() as usize)?, page.encoding() as i32, Vec::new());
    add_ints(
        &mut out,
        &[page.page_type() as i32, size(page.uncompressed_size())?, size(page.compressed_size())?, checksum],
    );
    match *page.compressed_page() {
        Page::DataPage { def_level_encoding, rep_level_encoding, .. } => {
            out.push(1 << 4 | STRUCT);
            add_ints(&mut out, &[count, encoding, def_level_encoding as i32, rep_level_encoding as i32]);
        }
        Page::DictionaryPage { .. } => {
            out.push(3 << 4 | STRUCT);
            add_ints(&mut out, &[count, encoding]);
        }
        Page::DataPageV2 { .. } => unreachable!("files are written in version 1"),
    }
    out.extend([END, END]);
    Ok(out)
}

/// Adds fields whose numbers follow one another.
fn add_ints(out: &mut Vec<u8>, values: &[i32]) {
    const I32: u8 = 5;
    for value in values {
        out.push(1 << 4 | I32);
        let mut zigzag = (value << 1 ^ value >> 31).cast_unsigned();
        while zigzag >= 0x80 {
            out.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        out.push(zigzag as u8);
    }
}
