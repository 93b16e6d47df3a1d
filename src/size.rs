//! Sizes as `-Xmx`, `-Xms` and `-Xss` write them, and their limits.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// What 32-bit references reach, less the space of metadata and code.
const HEAP_LIMIT: usize = 31 * GIB;

/// Marks a stack size from `-XX:ThreadStackSize`, which counts in KiB.
const IN_KIB: &str = "KiB*";

/// A decimal or `0x` number of bytes, with an optional `k`, `m`, `g` or `t` in either case.
pub fn parse(text: &str) -> Option<usize> {
    let (radix, text) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).map_or((10, text), |hex| (16, hex));
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    let unit = match suffix {
        "" => 1,
        "k" | "K" => KIB,
        "m" | "M" => MIB,
        "g" | "G" => GIB,
        "t" | "T" => KIB * GIB,
        _ => return None,
    };
    usize::from_str_radix(digits, radix).ok()?.checked_mul(unit)
}

pub fn max_heap(text: &str) -> Result<usize, String> {
    let invalid = || format!("Invalid maximum heap size: -Xmx{text}");
    match parse(text) {
        None | Some(0) => Err(invalid()),
        Some(size) if size < 2 * MIB => Err(format!("Too small maximum heap: -Xmx{text}")),
        Some(size) => within_heap_limit(size, invalid),
    }
}

/// Zero asks for the default.
pub fn initial_heap(text: &str) -> Result<usize, String> {
    let invalid = || format!("Invalid initial heap size: -Xms{text}");
    match parse(text) {
        None => Err(invalid()),
        Some(1..MIB) => Err(format!("Too small initial heap: -Xms{text}")),
        Some(size) => within_heap_limit(size, invalid),
    }
}

fn within_heap_limit(size: usize, invalid: impl Fn() -> String) -> Result<usize, String> {
    if size > HEAP_LIMIT {
        return Err(format!("{}\nThe heap is limited to {} GiB.", invalid(), HEAP_LIMIT / GIB));
    }
    Ok(size)
}

/// Zero asks for the default. The limits are HotSpot's.
pub fn stack(text: &str) -> Result<usize, String> {
    const MINIMUM: usize = 136 * KIB;
    let (size, option) = match text.strip_prefix(IN_KIB) {
        Some(text) => (parse(text).and_then(|size| size.checked_mul(KIB)), format!("-XX:ThreadStackSize={text}")),
        None => (parse(text), format!("-Xss{text}")),
    };
    let invalid = || format!("Invalid thread stack size: {option}");
    match size {
        None => Err(invalid()),
        Some(1..MINIMUM) => Err(format!("{}\nSpecify at least {}k.", invalid(), MINIMUM / KIB)),
        Some(size) if size > GIB => Err(format!("{}\nSpecify at most 1g.", invalid())),
        Some(size) => Ok(size),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_units() {
        assert_eq!(["7", "2k", "3M", "4g", "1T"].map(parse), [7, 2 << 10, 3 << 20, 4 << 30, 1 << 40].map(Some));
    }

    #[test]
    fn rejects_what_is_not_a_size() {
        for text in ["", "m", "-1", "+1", "1.5g", "1gb", "1 g", "1é", "99999999999999999999", "99999999999t"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_heap_limit_is_inclusive() {
        assert_eq!(max_heap("31g"), Ok(HEAP_LIMIT));
        assert!(max_heap("31745m").unwrap_err().contains("31 GiB"));
        assert!(initial_heap("32g").unwrap_err().contains("31 GiB"));
    }
}
