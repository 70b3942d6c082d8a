//! Code that compiles only while the interface of every release holds. Nothing here is run. See README.md.

// A released program is not kept up to date, so it may use deprecated items and miss new lints.
#![allow(clippy::all, deprecated, unused)]

/// Requires that two paths lead to the same item: if they did not, `Item` would be ambiguous.
///
/// The compiler may only warn about that, so the check needs `-D warnings`.
macro_rules! same_item {
    ($first:path, $second:path) => {
        const _: () = {
            mod first {
                pub use $first as Item;
            }
            mod second {
                pub use $second as Item;
            }
            use Item as _;
            use first::*;
            use second::*;
        };
    };
}

mod programs;

// Generated with one item a line, which rustfmt would spread over many.
#[rustfmt::skip]
#[allow(irrefutable_let_patterns, nonstandard_style)]
mod release_e586e72;
