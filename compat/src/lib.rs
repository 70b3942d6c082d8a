//! Code that compiles only while the interface of every release holds. Nothing here is run. See README.md.

// A released program may draw warnings, such as for an item that has since been deprecated. Only errors count.
#![allow(clippy::all, deprecated, unused)]

/// Compiles only if two paths lead to the same item: if they did not, `Item` would be ambiguous.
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
