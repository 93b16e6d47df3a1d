//! Products of magnitudes as `BigInteger` keeps them: 32-bit words, the most significant first.
//!
//! They are computed a column at a time on 64-bit limbs, the least significant first.

use smallvec::SmallVec;

use crate::cpu::up_to_avx2;

type Limbs = SmallVec<[u64; 128]>;

#[inline(always)]
fn load(words: &[u32], limbs: &mut Limbs) {
    let (odd, pairs) = words.as_rchunks::<2>();
    limbs.extend(pairs.iter().rev().map(|&[high, low]| u64::from(high) << 32 | u64::from(low)));
    limbs.extend(odd.iter().map(|&word| u64::from(word)));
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
    let (mut a, mut b, mut column) = (Limbs::new(), Limbs::new(), Column::default());
    load(x, &mut a);
    load(y, &mut b);
    let (a, b) = (&a[..], &b[..]);
    store(product, |index| {
        column.add_products(a, b, index);
        column.shift()
    });
}

pub fn square(x: &[u32], product: &mut [u32]) {
    let (mut a, mut column) = (Limbs::new(), Column::default());
    load(x, &mut a);
    let a = &a[..];
    store(product, |index| {
        column.add_squares(a, index);
        column.shift()
    });
}

/// `x * y / R` modulo the odd modulus, where `R` is 1 more than the largest number of its length. Without `y`, the
/// square. All have the same even length, and `inverse` is `-1 / modulus` modulo 2^64.
pub fn montgomery(x: &[u32], y: Option<&[u32]>, modulus: &[u32], inverse: u64, result: &mut [u32]) {
    let (mut a, mut b, mut n) = (Limbs::new(), Limbs::new(), Limbs::new());
    load(x, &mut a);
    load(modulus, &mut n);
    match y {
        Some(y) => {
            load(y, &mut b);
            let (a, b) = (&a[..], &b[..]);
            reduce(&n, inverse, result, |column, index| column.add_products(a, b, index));
        }
        None => {
            let a = &a[..];
            reduce(&n, inverse, result, |column, index| column.add_squares(a, index));
        }
    }
}

/// Adds to the product, which `add_column` gives, the multiple of `n` that clears its lower half.
#[inline(always)]
fn reduce(n: &[u64], inverse: u64, result: &mut [u32], add_column: impl Fn(&mut Column, usize)) {
    let mut limbs = Limbs::from_elem(0, n.len());
    let (m, mut column) = (&mut limbs[..], Column::default());
    for index in 0..n.len() {
        add_column(&mut column, index);
        column.add_products(&m[..index], n, index);
        m[index] = column.low.wrapping_mul(inverse);
        column.add_product(m[index], n[0]);
        column.shift();
    }
    // The upper half takes the place of the limbs of the multiplier that no later column needs.
    for index in 0..n.len() {
        add_column(&mut column, n.len() + index);
        column.add_products(m, n, n.len() + index);
        m[index] = column.shift();
    }
    // Subtracting without a branch keeps the time independent of a secret operand.
    let is_less = m.iter().zip(n).fold(false, |borrow, (m, &n)| m.borrowing_sub(n, borrow).1);
    let (mask, mut borrow) = (u64::from((column.low != 0) | !is_less).wrapping_neg(), false);
    store(result, |index| {
        let limb;
        (limb, borrow) = m[index].borrowing_sub(n[index] & mask, borrow);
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

    /// Modulo `R - 1`, `R` is 1: the product is the sum of its halves.
    #[test]
    fn montgomery_reduces() {
        let random = &mut fastrand::Rng::with_seed(1);
        for length in (2..40).step_by(2) {
            let (x, y, modulus) = (words(random, length), words(random, length), vec![u32::MAX; length]);
            for second in [Some(&y[..]), None] {
                let (mut product, mut result) = (by_rows(&x, second.unwrap_or(&x)), vec![0; length]);
                let (high, low) = product.split_at_mut(length);
                let mut carry = vec![0; length];
                carry[length - 1] = multiply_add(low, high, 1);
                multiply_add(low, &carry, 1);
                if low == modulus {
                    low.fill(0);
                }
                montgomery(&x, second, &modulus, 1, &mut result);
                assert_eq!(result, low);
            }
        }
    }
}
