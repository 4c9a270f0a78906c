//! Opens the shared libraries that the operator named. Nothing that comes over a link can name one.
#![allow(unsafe_code)]

use std::{
    error::Error,
    fs, io,
    path::{self, Path, PathBuf},
};

use lang::Plugin;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rapidhash::v3::rapidhash_v3;
use rddsh_plugin::abi::{self, Manifest};

/// Makes their functions built-ins. It is for the start of a process, before any code is checked or run.
pub fn load_plugins(paths: &[PathBuf]) -> io::Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let plugins = paths.iter().map(|path| {
        load(path).map_err(|cause| io::Error::other(format!("cannot load the plugin {}: {cause}", path.display())))
    });
    Plugin::install(plugins.collect::<io::Result<_>>()?).map_err(io::Error::other)
}

fn load(path: &Path) -> Result<Plugin, Box<dyn Error>> {
    if !fs::metadata(path)?.is_file() {
        return Err("it is not a file".into());
    }
    let content = fs::read(path)?;
    if elf_length(&content).is_some_and(|length| length > content.len() as u64) {
        return Err("the file is cut short".into());
    }
    // The loader would look for a bare name among the system's libraries.
    Ok(Plugin::new(open(&path::absolute(path)?)?, rapidhash_v3(&content))?)
}

fn open(path: &Path) -> Result<&'static Manifest, String> {
    // SAFETY: whoever names a library vouches for its code. It is never unloaded, so its manifest lasts.
    unsafe {
        let library = Library::open(Some(path), RTLD_NOW | RTLD_LOCAL)
            .map_err(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string))?;
        let describe = Box::leak(Box::new(library)).get::<unsafe extern "C" fn() -> *const Manifest>(abi::SYMBOL);
        let manifest = describe.map_err(|_| format!("it is not a plugin: it has no symbol `{}`", abi::SYMBOL))?();
        // The rest of a manifest may be laid out otherwise in another version.
        match manifest.cast::<u32>().as_ref() {
            Some(&abi::VERSION) => Ok(&*manifest),
            Some(other) => Err(format!("it has version {other} of the ABI, and this rddsh needs {}", abi::VERSION)),
            None => Err("it gave no manifest".to_owned()),
        }
    }
}

/// Where the section headers of a 64-bit ELF file end. The loader would die of SIGBUS on half a file.
fn elf_length(content: &[u8]) -> Option<u64> {
    let header = content.first_chunk::<64>().filter(|header| header.starts_with(b"\x7fELF\x02\x01"))?;
    let field = |at: usize, bytes| header[at..][..bytes].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
    let (offset, entry_bytes, entries) = (field(0x28, 8), field(0x3a, 2), field(0x3c, 2));
    Some(offset.saturating_add(entry_bytes * entries))
}
