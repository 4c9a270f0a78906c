//! Reading short strings with no branch on their length, which the processor could not predict.

use std::arch::asm;

/// Strings of up to this many bytes are read in one go.
pub const SHORT_BYTES: usize = 32;
/// The smallest page of any system that Cranelift supports.
pub const PAGE_BYTES: usize = 4096;

pub type Short = [u64; SHORT_BYTES / 8];

/// The first bytes, followed by any others if there are too few.
#[inline(always)]
pub fn start_of(bytes: &[u8]) -> Short {
    if bytes.is_empty() || bytes.as_ptr() as usize % PAGE_BYTES > PAGE_BYTES - SHORT_BYTES {
        return padded(bytes);
    }
    // SAFETY: the first byte exists, and all that is read lies in its page.
    unsafe { read_past_end(bytes.as_ptr()) }
}

#[inline(always)]
pub fn append(target: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() > SHORT_BYTES {
        return target.extend_from_slice(bytes);
    }
    let end = target.len() + bytes.len();
    target.extend_from_slice(bytemuck::bytes_of(&start_of(bytes)));
    target.truncate(end);
}

#[cold]
fn padded(bytes: &[u8]) -> Short {
    let (mut words, length) = (Short::default(), bytes.len().min(SHORT_BYTES));
    bytemuck::bytes_of_mut(&mut words)[..length].copy_from_slice(&bytes[..length]);
    words
}

/// Ones in the first `length` bytes, and zeros in the others.
#[inline(always)]
pub fn mask(length: usize) -> Short {
    static WINDOW: [[u8; SHORT_BYTES]; 2] = [[0xff; SHORT_BYTES], [0; SHORT_BYTES]];
    bytemuck::pod_read_unaligned(&WINDOW.as_flattened()[SHORT_BYTES.saturating_sub(length)..][..SHORT_BYTES])
}

/// Reads bytes that may lie past the end of their allocation, which Rust itself may not do.
///
/// # Safety
/// [`SHORT_BYTES`] from `source` lie in one readable page.
#[inline(always)]
unsafe fn read_past_end(source: *const u8) -> Short {
    #[cfg(target_arch = "aarch64")]
    use std::arch::aarch64::uint8x16_t as Half;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::__m128i as Half;

    let (first, second): (Half, Half);
    // SAFETY: as the caller promises. Any bits are words.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "movups {first}, [{source}]", "movups {second}, [{source} + 16]",
            source = in(reg) source, first = out(xmm_reg) first, second = out(xmm_reg) second,
            options(nostack, readonly, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "ldp {first:q}, {second:q}, [{source}]",
            source = in(reg) source, first = out(vreg) first, second = out(vreg) second,
            options(nostack, readonly, preserves_flags),
        );
        std::mem::transmute([first, second])
    }
}

/// Starts to bring memory into the processor's cache. Any address will do.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: the instruction is only a hint, and never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("prefetcht0 [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
