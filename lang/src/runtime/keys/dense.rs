//! Integers that lie close together, as ids do, need no hashing: each gets a slot of its own.
//!
//! Those of one partition are a multiple of the number of partitions apart, so only every such number gets a slot.

/// More slots than this for each key would take more room than hashing does.
const MAX_SLOTS_PER_KEY: u64 = 8;

#[derive(Clone, Copy)]
pub struct Dense {
    first: u64,
    /// The distance between neighbours is an odd number, whose inverse this is, times two to the power of `twos`.
    inverse: u64,
    twos: u32,
}

impl Dense {
    /// A layout for `count` integers and for more on both sides of them, and its number of slots.
    pub fn covering(words: impl Iterator<Item = u64> + Clone, count: usize) -> Option<(Self, usize)> {
        let numbers = words.map(|word| word as i64);
        let (least, most) = (numbers.clone().min()?, numbers.clone().max()?);
        let span = most.abs_diff(least);
        let fits = |distance: u64| span / distance < MAX_SLOTS_PER_KEY * count as u64;
        let (mut distance, mut steps, mut dense) = (span.max(1), 1, Self::new(least as u64, span.max(1)));
        for number in numbers {
            if dense.place(number as u64) as u64 > steps {
                distance = Some(common_divisor(distance, number.abs_diff(least))).filter(|&distance| fits(distance))?;
                (steps, dense) = (span / distance, Self::new(least as u64, distance));
            }
        }
        let margin = steps / 2 + 1;
        let first = (least as u64).wrapping_sub(margin.wrapping_mul(distance));
        // Numbers that wrapped around would be put out of order.
        distance.checked_mul(steps + 2 * margin)?;
        Some((Self::new(first, distance), (steps + 2 * margin + 1) as usize))
    }

    fn new(first: u64, distance: u64) -> Self {
        let (twos, odd) = (distance.trailing_zeros(), distance >> distance.trailing_zeros());
        // Newton's method. Each round doubles the bits that are right, of which there are three at first.
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))));
        Self { first, inverse, twos }
    }

    /// No two words have the same place. One that lies between two slots has a place far beyond them all.
    #[inline(always)]
    pub fn place(self, word: u64) -> usize {
        word.wrapping_sub(self.first).wrapping_mul(self.inverse).rotate_right(self.twos) as usize
    }
}

fn common_divisor(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { common_divisor(right, left % right) }
}
