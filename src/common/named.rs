//! Enums whose values print as names.

/// Declares an enum, its `Display`, and the list `ALL`.
macro_rules! named {
    ($(#[$meta:meta])* pub enum $kind:ident {
        $($(#[$doc:meta])* $value:ident = $name:literal,)*
    }) => {
        $(#[$meta])*
        pub enum $kind {
            $($(#[$doc])* $value,)*
        }

        impl $kind {
            /// Every value, in order.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$value),*];
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad([$($name),*][*self as usize])
            }
        }
    };
}

pub(crate) use named;
