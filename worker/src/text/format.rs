//! Tells from a file's first bytes how it is compressed and encoded, and undoes both.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::StreamError;

/// Enough for every signature: tar's comes last, and ends at byte 265.
const HEAD_BYTES: usize = 512;
const INPUT_BUFFER_BYTES: usize = 64 << 10;
/// Log rotation sometimes compresses a file twice. Without a limit, a file that unpacks to itself would never end.
const MAX_COMPRESSION_LAYERS: usize = 4;
/// The most history that a decompressor may keep is 2 GiB, which `zstd --long=31` needs.
const MAX_WINDOW_LOG: u32 = 31;

pub(super) type Stream = Box<dyn Read>;

/// The text of a file, as UTF-8 that may be invalid.
pub(super) struct Decoded {
    pub text: Stream,
    /// Where the text starts, if the file holds it byte for byte and so can be read from the middle.
    pub plain_start: Option<u64>,
}

/// Decompresses, drops leading NULs and a byte order mark, and converts UTF-16.
pub(super) fn decode(mut stream: Stream) -> Result<Decoded, StreamError> {
    for layer in 0..=MAX_COMPRESSION_LAYERS {
        let head = peek(&mut stream)?;
        if let Some(kind) = foreign_format(&head) {
            return Err(StreamError::NotText(kind));
        }
        let Some(compression) = Compression::of(&head) else {
            let Decoded { text, plain_start } = decode_characters(stream)?;
            return Ok(Decoded { text, plain_start: plain_start.filter(|_| layer == 0) });
        };
        stream = compression.decoder(stream)?;
    }
    Err(StreamError::NotText("data that was compressed many times over"))
}

/// Whether `decode` would decompress this stream. It reads far less to find out.
pub(super) fn is_compressed(mut stream: Stream) -> io::Result<bool> {
    Ok(Compression::of(&peek(&mut stream)?).is_some())
}

fn decode_characters(stream: Stream) -> Result<Decoded, StreamError> {
    let mut buffered = BufReader::new(stream);
    let nuls = skip_nuls(&mut buffered)?;
    let mut text: Stream = Box::new(buffered);
    let (encoding, mark_length) = Encoding::for_bom(&peek(&mut text)?).unwrap_or((UTF_8, 0));
    if encoding != UTF_8 {
        let converted = DecodeReaderBytesBuilder::new().build(text);
        return Ok(Decoded { text: Box::new(converted), plain_start: None });
    }
    text.read_exact(&mut [0; 3][..mark_length])?;
    Ok(Decoded { text, plain_start: Some(nuls + mark_length as u64) })
}

/// A log that is truncated while its writer keeps its offset starts with a hole.
fn skip_nuls(input: &mut impl BufRead) -> io::Result<u64> {
    let mut skipped = 0;
    loop {
        let nuls = input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
        if nuls == 0 {
            return Ok(skipped);
        }
        input.consume(nuls);
        skipped += nuls as u64;
    }
}

/// The first bytes of a stream, which will yield them again.
fn peek(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    stream.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let rest = std::mem::replace(stream, Box::new(io::empty()));
    *stream = Box::new(Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

/// Names a format that would give nonsense if it were read as lines.
fn foreign_format(head: &[u8]) -> Option<&'static str> {
    const SIGNATURES: &[(usize, &[u8], &str)] = &[
        (0, b"PK\x03\x04", "a zip archive"),
        (0, b"PK\x05\x06", "a zip archive"),
        (0, b"PK\x07\x08", "a zip archive"),
        (257, b"ustar\x0000", "a tar archive"),
        (257, b"ustar  \0", "a tar archive"),
        (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (0, b"Rar!\x1a\x07", "a rar archive"),
        (0, b"!<arch>\n", "an ar archive"),
        (0, b"MSCF\0\0\0\0", "a cab archive"),
        (0, b"\x1f\x9d", "compress (.Z) data"),
        (0, b"LZIP\x01", "lzip data"),
        (0, b"\x5d\0\0", "lzma data"),
        (0, b"\x89LZO\0", "lzop data"),
        (0, b"\xff\x06\0\0sNaPpY", "snappy data"),
        (0, b"PAR1\x15", "Parquet data (see `sc.parquet_file`)"),
        (0, b"Obj\x01", "Avro data"),
        (0, b"SEQ\x06", "a Hadoop sequence file"),
        (0, b"\xff\xfe\0\0", "UTF-32"),
        (0, b"\0\0\xfe\xff", "UTF-32"),
    ];
    let is_at = |offset: usize, signature| head.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    SIGNATURES.iter().find(|&&(offset, signature, _)| is_at(offset, signature)).map(|&(.., kind)| kind)
}

enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
    Lz4,
}

impl Compression {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // Text can start with "BZh9" too, so look for the mark of a first block or of an empty stream.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..] => {
                (rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90")).then_some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a skippable frame, with which pzstd starts its files.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Some(Self::Lz4),
            _ => None,
        }
    }

    /// Each of these reads on through members that were joined with `cat`.
    fn decoder(self, compressed: Stream) -> io::Result<Stream> {
        let input = BufReader::with_capacity(INPUT_BUFFER_BYTES, compressed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, 1 << (MAX_WINDOW_LOG - 10))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
            Self::Lz4 => Box::new(MultiLz4Decoder(lz4_flex::frame::FrameDecoder::new(input))),
        })
    }
}

/// `FrameDecoder` reports the end of its input after every frame.
struct MultiLz4Decoder(lz4_flex::frame::FrameDecoder<BufReader<Stream>>);

impl Read for MultiLz4Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // With no input left, one more read tells a finished frame from one that was cut short.
            let is_last_read = self.0.get_mut().fill_buf()?.is_empty();
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || is_last_read {
                return Ok(count);
            }
        }
    }
}
