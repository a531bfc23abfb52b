//! Chooses the vector unit at run time.

/// The CPU's vector instructions.
pub(super) type Vectors = fearless_simd::Level;

/// Runs `$work` with `$simd` as the token of the best unit that `$vectors` has. AVX-512 runs the
/// AVX2 code: the kernels are 256 bits wide, and each copy costs compile time.
#[cfg(target_feature = "sse2")]
macro_rules! with_vectors {
    ($vectors:expr, $simd:ident => $work:expr) => {{
        use $crate::codec::mix::vectors::run;
        if let Some($simd) = $vectors.as_avx2().filter(|_| !cfg!(pgtp_compact)) {
            run(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else if let Some($simd) = $vectors.as_sse4_2() {
            run(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else {
            let $simd = $vectors.as_sse2().expect("the target has SSE2");
            run(
                $simd,
                #[inline(always)]
                || $work,
            )
        }
    }};
}

#[cfg(not(target_feature = "sse2"))]
macro_rules! with_vectors {
    ($vectors:expr, $simd:ident => $work:expr) => {
        fearless_simd::dispatch!($vectors, $simd => {
            $crate::codec::mix::vectors::run($simd, #[inline(always)] || $work)
        })
    };
}

/// Returns `$work`, unless this is an x86 CPU without AVX2, which is too rare to repay one more copy of it.
macro_rules! return_if_fast {
    ($vectors:expr, $simd:ident => $work:expr) => {{
        #[cfg(target_feature = "sse2")]
        if let Some($simd) = $vectors.as_avx2() {
            return $crate::codec::mix::vectors::run($simd, #[inline(always)] || $work);
        }
        #[cfg(not(target_feature = "sse2"))]
        if true {
            return with_vectors!($vectors, $simd => $work);
        }
    }};
}

/// Does `$work` in place or, if `$condition` holds, in a function that all of its callers share.
macro_rules! out_of_line_if {
    ($condition:expr, $simd:expr, $work:expr) => {
        if const { $condition } {
            $crate::codec::mix::vectors::run(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else {
            $work
        }
    };
}

pub(super) use {out_of_line_if, return_if_fast, with_vectors};

/// Each kernel stays a function of its own. Joined into one, they take minutes to compile.
#[inline(never)]
pub(super) fn run<R>(simd: impl fearless_simd::Simd, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// SSE2 cannot shuffle bytes, and what stands in for that is long and slow.
#[inline(always)]
pub(super) fn lacks_shuffles(_simd: impl fearless_simd::Simd) -> bool {
    #[cfg(target_feature = "sse2")]
    return _simd.level().as_sse4_2().is_none();
    #[cfg(not(target_feature = "sse2"))]
    false
}

/// Like `array::from_fn`, but sure to be inlined, as code must be to use the chosen vector unit.
#[inline(always)]
pub(super) fn each<T: Copy, const N: usize>(make: impl Fn(usize) -> T) -> [T; N] {
    each_of(N, make)
}

/// The same for the first `count`, which is at least one. The others are copies of the first.
#[inline(always)]
pub(super) fn each_of<T: Copy, const N: usize>(count: usize, make: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [make(0); N];
    let mut number = 1;
    while number < count.min(N) {
        all[number] = make(number);
        number += 1;
    }
    all
}
