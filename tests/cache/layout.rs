//! Fields have moved since the code was compiled.

use crate::shop::{Shop, compile, has_reused_full_code};

const SOURCE: &str = include_str!("java/layout/Shop.java");

#[test]
fn code_follows_the_fields_that_move_or_is_refused() {
    let shop = Shop::cold("shop.jar");
    shop.install("shop.jar", &compile(SOURCE));
    shop.check(&["-Xbatch", "--cache-fill"]);
    let check = |old: &str, new: &str, kept: &[&str], refused: &[&str]| {
        shop.install("shop.jar", &compile(&SOURCE.replace(old, new)));
        let outcome = shop.check(&["--cache=read-only", "--print-compilation", "-Ddamaged=1234"]);
        let log = &outcome.stderr;
        for method in kept.iter().chain(refused) {
            let name = format!("shop.Shop.{method}(");
            let is_refused = log.lines().any(|line| line.contains(&name) && line.ends_with("a field has moved"));
            assert_eq!(is_refused, refused.contains(method), "{new}: {method}\n{log}");
            assert!(is_refused || has_reused_full_code(&outcome, &name), "{new}: {method}\n{log}");
        }
    };
    let more = "/* more in Freight */";
    check(more, "long a; Object b; byte c;", &["pack", "send", "weigh"], &[]);
    // A new object is filled through displacements of one byte, which these put out of reach.
    check(more, "long a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p;", &[], &["pack"]);
    check("int left, right;", "int right, left;", &["send"], &["peek", "peekVolatile"]);
}
