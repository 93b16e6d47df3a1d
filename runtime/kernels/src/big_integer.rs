//! Products of magnitudes as `BigInteger` keeps them: 32-bit words, the most significant first.
//!
//! They are computed on 64-bit limbs, the least significant first.

mod avx512;

use crate::cpu::{self, Level, if_level, up_to_avx2};

/// Numbers of at most this many limbs get code with no loop.
const SMALL: usize = 4;

/// The limbs of the words, then zeros.
#[inline(always)]
fn load<'a>(words: &[u32], limbs: &'a mut [u64]) -> &'a [u64] {
    let (odd, pairs) = words.as_rchunks::<2>();
    for (limb, &[high, low]) in limbs.iter_mut().zip(pairs.iter().rev()) {
        *limb = u64::from(high) << 32 | u64::from(low);
    }
    if let [word] = *odd {
        limbs[pairs.len()] = word.into();
    }
    limbs
}

/// Gives `body` that many zero limbs, on the stack if they are few.
#[inline(always)]
fn with_limbs<const FEW: usize>(count: usize, body: impl FnOnce(&mut [u64])) {
    let (mut few, mut many);
    body(if count <= FEW {
        few = [0; FEW];
        &mut few[..count]
    } else {
        many = vec![0; count];
        &mut many
    });
}

/// Fills the words with the limbs that `limb` gives, in their order.
#[inline(always)]
fn store(words: &mut [u32], mut limb: impl FnMut(usize) -> u64) {
    let (odd, pairs) = words.as_rchunks_mut::<2>();
    for (index, pair) in pairs.iter_mut().rev().enumerate() {
        let limb = limb(index);
        *pair = [(limb >> 32) as u32, limb as u32];
    }
    if let [word] = odd {
        *word = limb(pairs.len()) as u32;
    }
}

/// A sum of products of limbs.
#[derive(Clone, Copy, Default)]
struct Column {
    low: u64,
    middle: u64,
    high: u64,
}

impl Column {
    #[inline(always)]
    fn add_product(&mut self, a: u64, b: u64) {
        // The Rust compiler does not keep a carry in the flags across an unrolled loop, and loses half the speed.
        // SAFETY: it only computes in the registers named.
        unsafe {
            std::arch::asm!(
                "mul {b}", "add {low}, rax", "adc {middle}, rdx", "adc {high}, 0",
                b = in(reg) b, inout("rax") a => _, out("rdx") _,
                low = inout(reg) self.low, middle = inout(reg) self.middle, high = inout(reg) self.high,
                options(pure, nomem, nostack),
            );
        }
    }

    #[inline(always)]
    fn add(&mut self, other: Column) {
        let (low, carry) = self.low.overflowing_add(other.low);
        let (middle, carry) = self.middle.carrying_add(other.middle, carry);
        *self = Column { low, middle, high: self.high + other.high + u64::from(carry) };
    }

    /// Adds `a[i] * b[j]` for all `i + j == index`.
    #[inline(always)]
    fn add_products(&mut self, a: &[u64], b: &[u64], index: usize) {
        let a = &a[(index + 1).saturating_sub(b.len()).min(a.len())..a.len().min(index + 1)];
        let b = &b[..b.len().min(index + 1)];
        let (a, b) = (a.as_chunks::<2>(), b[b.len() - a.len()..].as_rchunks::<2>());
        for (a, b) in a.0.iter().zip(b.1.iter().rev()) {
            self.add_product(a[0], b[1]);
            self.add_product(a[1], b[0]);
        }
        if let ([a], [b]) = (a.1, b.0) {
            self.add_product(*a, *b);
        }
    }

    /// As `add_products(a, a, index)`, in half the multiplications.
    #[inline(always)]
    fn add_squares(&mut self, a: &[u64], index: usize) {
        let mut half = Column::default();
        half.add_products(&a[..index.div_ceil(2).min(a.len())], a, index);
        self.add(half);
        self.add(half);
        if let (0, Some(&middle)) = (index % 2, a.get(index / 2)) {
            self.add_product(middle, middle);
        }
    }

    /// Takes the finished limb, and keeps the carry.
    #[inline(always)]
    fn shift(&mut self) -> u64 {
        std::mem::replace(self, Column { low: self.middle, middle: self.high, high: 0 }).low
    }
}

/// `product` has as many words as both factors together.
pub fn multiply(x: &[u32], y: &[u32], product: &mut [u32]) {
    if x.len().max(y.len()) <= 2 * SMALL {
        return multiply_small(x, y, product);
    }
    with_limbs::<64>(x.len().div_ceil(2) + y.len().div_ceil(2), |limbs| {
        let (a, b) = limbs.split_at_mut(x.len().div_ceil(2));
        let (a, b, mut column) = (load(x, a), load(y, b), Column::default());
        store(product, |index| {
            column.add_products(a, b, index);
            column.shift()
        });
    });
}

fn multiply_small(x: &[u32], y: &[u32], product: &mut [u32]) {
    let (mut a, mut b, mut limbs) = ([0; SMALL], [0; SMALL], [0; 2 * SMALL]);
    let (a, b) = (load(x, &mut a), load(y, &mut b));
    for row in 0..SMALL {
        let mut carry = 0;
        for index in 0..SMALL {
            (limbs[row + index], carry) = a[index].carrying_mul_add(b[row], limbs[row + index], carry);
        }
        limbs[row + SMALL] = carry;
    }
    store(product, |index| limbs[index]);
}

pub fn square(x: &[u32], product: &mut [u32]) {
    if x.len() <= 2 * SMALL {
        return multiply_small(x, x, product);
    }
    with_limbs::<64>(x.len().div_ceil(2), |a| {
        let (a, mut column) = (load(x, a), Column::default());
        store(product, |index| {
            column.add_squares(a, index);
            column.shift()
        });
    });
}

/// The operands of a Montgomery multiplication, all of the same even length.
#[derive(Clone, Copy)]
pub struct Montgomery<'a> {
    pub x: &'a [u32],
    pub y: &'a [u32],
    /// Odd, and greater than one of the factors.
    pub modulus: &'a [u32],
    /// `-1 / modulus` modulo 2^64.
    pub inverse: u64,
}

impl Montgomery<'_> {
    /// `x * y / R` modulo the modulus, where `R` is 1 more than the largest number of its length.
    pub fn multiply(self, result: &mut [u32]) {
        match self.modulus.len() / 2 {
            1 => self.by_columns(&mut [0; 4], result),
            2 => self.by_columns(&mut [0; 4 * 2], result),
            3 => self.by_columns(&mut [0; 4 * 3], result),
            SMALL => self.by_columns(&mut [0; 4 * SMALL], result),
            count if count <= avx512::MAX_LIMBS => {
                if_level!(Avx512, avx512::multiply(self, result), self.by_rows(result))
            }
            _ => self.by_rows(result),
        }
    }

    /// The factors and the modulus, in limbs that have room for all three.
    #[inline(always)]
    fn load(self, limbs: &mut [u64]) -> [&[u64]; 3] {
        let count = limbs.len() / 3;
        let (a, rest) = limbs.split_at_mut(count);
        let (b, n) = rest.split_at_mut(count);
        [load(&self.x[..2 * count], a), load(&self.y[..2 * count], b), load(&self.modulus[..2 * count], n)]
    }

    /// Rows, unlike columns, are all of one length, so the processor foresees where each loop ends.
    fn by_rows(self, result: &mut [u32]) {
        let count = self.modulus.len() / 2;
        with_limbs::<{ 5 * 32 }>(5 * count, |limbs| {
            let (operands, sum) = limbs.split_at_mut(3 * count);
            let [a, b, n] = self.load(operands);
            let mut top = false;
            for (index, &factor) in b.iter().enumerate() {
                let (row, above) = sum[index..].split_at_mut(count);
                let carry = add_row(row, a, factor);
                let clearing = row[0].wrapping_mul(self.inverse);
                (above[0], top) = carry.carrying_add(add_row(row, n, clearing), top);
            }
            store_reduced(&sum[count..], top.into(), n, &mut result[..2 * count]);
        });
    }

    /// Adds to the product the multiple of the modulus that clears its lower half. `limbs` has room for four numbers.
    #[inline(always)]
    fn by_columns(self, limbs: &mut [u64], result: &mut [u32]) {
        let count = limbs.len() / 4;
        let (operands, m) = limbs.split_at_mut(3 * count);
        let ([a, b, n], mut column) = (self.load(operands), Column::default());
        for index in 0..2 * count {
            column.add_products(a, b, index);
            column.add_products(&m[..index.min(count)], n, index);
            if index < count {
                m[index] = column.low.wrapping_mul(self.inverse);
                column.add_product(m[index], n[0]);
                column.shift();
            } else {
                // The upper half takes the place of the limbs of the multiplier that no later column needs.
                m[index - count] = column.shift();
            }
        }
        store_reduced(m, column.low, n, &mut result[..2 * count]);
    }
}

/// Adds `x * factor` to `sum`, which has the same length, and returns the carry.
#[inline(always)]
fn add_row(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    let (mut carry, blocks) = (0, if cpu::has(Level::Avx2) { sum.len() / 4 } else { 0 });
    let ((sum, sum_rest), (x, x_rest)) = (sum.split_at_mut(4 * blocks), x.split_at(4 * blocks));
    for (sum, x) in sum.as_chunks_mut::<4>().0.iter_mut().zip(x.as_chunks::<4>().0) {
        // `mulx` leaves the flags alone, so each of the two additions is one chain of carries.
        // SAFETY: the level has `mulx`, and the only memory is the two blocks.
        unsafe {
            std::arch::asm!(
                "mulx {even}, {a}, [{x}]", "add {a}, {carry}",
                "mulx {odd}, {b}, [{x} + 8]", "adc {b}, {even}",
                "mulx {even}, {c}, [{x} + 16]", "adc {c}, {odd}",
                "mulx {carry}, {odd}, [{x} + 24]", "adc {even}, {odd}", "adc {carry}, 0",
                "add {a}, [{sum}]", "adc {b}, [{sum} + 8]", "adc {c}, [{sum} + 16]", "adc {even}, [{sum} + 24]",
                "adc {carry}, 0",
                "mov [{sum}], {a}", "mov [{sum} + 8], {b}", "mov [{sum} + 16], {c}", "mov [{sum} + 24], {even}",
                x = in(reg) x, sum = in(reg) sum, in("rdx") factor, carry = inout(reg) carry,
                a = out(reg) _, b = out(reg) _, c = out(reg) _, even = out(reg) _, odd = out(reg) _,
                options(nostack),
            );
        }
    }
    for (sum, x) in sum_rest.iter_mut().zip(x_rest) {
        (*sum, carry) = x.carrying_mul_add(factor, *sum, carry);
    }
    carry
}

/// Stores a number below twice the modulus, less the modulus if need be. With no branch, its time keeps any secret.
#[inline(always)]
fn store_reduced(limbs: &[u64], top: u64, modulus: &[u64], result: &mut [u32]) {
    let is_less = limbs.iter().zip(modulus).fold(false, |borrow, (limb, &n)| limb.borrowing_sub(n, borrow).1);
    let (mask, mut borrow) = (u64::from((top != 0) | !is_less).wrapping_neg(), false);
    store(result, |index| {
        let limb;
        (limb, borrow) = limbs[index].borrowing_sub(modulus[index] & mask, borrow);
        limb
    });
}

/// Adds `x * factor` to `sum`, which has the same length, and returns the carry.
pub fn multiply_add(sum: &mut [u32], x: &[u32], factor: u32) -> u32 {
    let ((sum_odd, sum_pairs), (x_odd, x_pairs)) = (sum.as_rchunks_mut::<2>(), x.as_rchunks::<2>());
    let limb = |[high, low]: [u32; 2]| u64::from(high) << 32 | u64::from(low);
    let mut carry = 0;
    for (sum, &x) in sum_pairs.iter_mut().rev().zip(x_pairs.iter().rev()) {
        let low;
        (low, carry) = limb(x).carrying_mul_add(factor.into(), limb(*sum), carry);
        *sum = [(low >> 32) as u32, low as u32];
    }
    if let ([sum], [x]) = (sum_odd, x_odd) {
        let (low, high) = x.carrying_mul_add(factor, *sum, carry as u32);
        (*sum, carry) = (low, high.into());
    }
    carry as u32
}

/// Sets each word of `to` to the 32 bits of `from` that start `distance`, from 1 to 31, bits into the same word.
pub fn shift_left(from: &[u32], to: &mut [u32], distance: u32) {
    up_to_avx2!({
        for ((to, high), low) in to.iter_mut().zip(from).zip(from.get(1..).unwrap_or_default()) {
            *to = high << distance | low >> (u32::BITS - distance);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(random: &mut fastrand::Rng, length: usize) -> Vec<u32> {
        let is_extreme = random.bool();
        (0..length).map(|_| if is_extreme { u32::MAX - random.u32(..2) } else { random.u32(..) }).collect()
    }

    fn by_rows(x: &[u32], y: &[u32]) -> Vec<u32> {
        let mut product = vec![0; x.len() + y.len()];
        for (row, &factor) in x.iter().enumerate().rev() {
            product[row] = multiply_add(&mut product[row + 1..][..y.len()], y, factor);
        }
        product
    }

    #[test]
    fn columns_and_rows_give_the_same_products() {
        assert_eq!(by_rows(&[u32::MAX], &[1, 2]), [1, 0, u32::MAX - 1]);
        let random = &mut fastrand::Rng::with_seed(1);
        for (first, second) in (1..20).chain([300]).flat_map(|first| (1..20).map(move |second| (first, second))) {
            let (x, y) = (words(random, first), words(random, second));
            let (mut product, mut squared) = (vec![1; first + second], vec![1; 2 * first]);
            multiply(&x, &y, &mut product);
            square(&x, &mut squared);
            assert_eq!((product, squared), (by_rows(&x, &y), by_rows(&x, &x)));
        }
    }

    /// A word at a time, as in the textbooks.
    fn reduced(mut number: Vec<u32>, modulus: &[u32], inverse: u32) -> Vec<u32> {
        number.insert(0, 0);
        for _ in modulus {
            let (factor, split) = (number[number.len() - 1].wrapping_mul(inverse), number.len() - modulus.len());
            let mut carry = vec![0; split];
            carry[split - 1] = multiply_add(&mut number[split..], modulus, factor);
            multiply_add(&mut number[..split], &carry, 1);
            assert_eq!(number.pop(), Some(0));
        }
        if number.remove(0) != 0 || *number >= *modulus {
            let mut borrow = false;
            for (word, &less) in number.iter_mut().zip(modulus).rev() {
                (*word, borrow) = word.borrowing_sub(less, borrow);
            }
        }
        number
    }

    #[test]
    fn montgomery_equals_the_reduction_by_words() {
        crate::cpu::tests::at_each_level(|random| {
            for length in (0..3).flat_map(|_| (2..140).step_by(2)) {
                let [mut x, y, mut modulus] = [(); 3].map(|()| words(random, length));
                modulus[length - 1] |= 1;
                x[0] = modulus[0] - 1;
                let lowest = u64::from(modulus[length - 2]) << 32 | u64::from(modulus[length - 1]);
                let improve = |guess: u64, _| guess.wrapping_mul(lowest.wrapping_mul(guess).wrapping_add(2));
                let inverse = (0..6).fold(1, improve);
                for y in [&y, &x] {
                    let mut result = vec![0; length];
                    Montgomery { x: &x, y, modulus: &modulus, inverse }.multiply(&mut result);
                    assert_eq!(result, reduced(by_rows(&x, y), &modulus, inverse as u32), "{length} words");
                }
            }
        });
    }
}
