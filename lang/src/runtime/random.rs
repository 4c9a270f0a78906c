//! Random streams that are the same wherever and however often a partition is computed.

use super::{Host, Machine, routines};
use crate::fault::Fault;

/// The address of a flag that says whether it may be written, and of the state of a SplitMix64 stream.
#[derive(Clone, Copy)]
pub struct Generator(pub(super) *mut [u64; 2]);

impl Generator {
    fn words<'a>(self) -> Result<&'a [u64; 2], Fault> {
        // SAFETY: a generator is made only from a live value of its type.
        unsafe { self.0.as_ref() }.ok_or_else(routines::unset_reference)
    }

    /// The state, if this program may write it.
    fn own_state<'a>(self) -> Result<Option<&'a mut u64>, Fault> {
        // SAFETY: as in `words`; and no other thread sees a writable generator.
        Ok((self.words()?[0] != 0).then(|| unsafe { &mut (*self.0)[1] }))
    }

    /// The state for an encoded copy. A closure gets a new seed, so that no two draw the same numbers.
    pub(super) fn seed_for_copy(self, is_captured: bool) -> Result<u64, Fault> {
        let drawn = if is_captured { self.own_state()?.map(advance) } else { None };
        Ok(drawn.unwrap_or(self.words()?[1]))
    }
}

fn advance(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

impl Machine<'_> {
    pub fn new_generator(&mut self, seed: u64) -> Result<Generator, Fault> {
        let words = self.heap.allocate(self.heap.bytes_layout, 2)?.cast::<[u64; 2]>();
        // SAFETY: the allocation is new and two words long.
        unsafe { words.write([1, seed]) };
        Ok(Generator(words))
    }

    /// The next 64 bits.
    pub fn draw(&mut self, generator: Generator) -> Result<u64, Fault> {
        self.state_of(generator).map(advance)
    }

    pub fn reseed(&mut self, generator: Generator, seed: u64) -> Result<(), Fault> {
        self.state_of(generator).map(|state| *state = seed)
    }

    /// A captured generator is shared by tasks, so each keeps its own state for it, which starts from the captured
    /// seed and the partition of the step that captured it.
    fn state_of(&mut self, generator: Generator) -> Result<&mut u64, Fault> {
        if let Some(state) = generator.own_state()? {
            return Ok(state);
        }
        let Host::Task(task) = &mut self.host else { return Err(routines::read_only()) };
        let (address, seed) = (generator.0 as usize, generator.words()?[1]);
        Ok(task.streams.entry(address).or_insert_with(|| {
            let step = task.steps.iter().find(|step| step.closure.holds(address)).unwrap_or(&task.steps[0]);
            seed ^ advance(&mut (step.partition as u64))
        }))
    }
}
