//! The choice of vector instructions, made at run time.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Portable,
    Avx2,
    Avx512,
}

/// A set of vector instructions that this CPU is known to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Vectors(Level);

impl Vectors {
    /// The widest set.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt", "pclmulqdq") {
                let wide = has!("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi2");
                return Self(if wide { Level::Avx512 } else { Level::Avx2 });
            }
        }
        Self(Level::Portable)
    }

    /// Every set that can run here, so that tests reach them all.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [Level::Portable, Level::Avx2, Level::Avx512];
        levels.into_iter().filter(|&level| level <= Self::best().0).map(Self)
    }

    /// Whether the set has AVX2, both BMI sets and carry-less multiplication.
    pub fn has_avx2(self) -> bool {
        self.0 >= Level::Avx2
    }

    /// Whether it also has AVX-512 F, BW, DQ, VL and VBMI2.
    pub fn has_avx512(self) -> bool {
        self.0 >= Level::Avx512
    }

    /// The set's usual name.
    pub fn name(self) -> &'static str {
        ["portable code", "AVX2", "AVX-512"][self.0 as usize]
    }

    /// Runs `body` compiled for this set. Only what is inlined into it gains, so the closure and
    /// its hot callees need `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,pclmulqdq")]
            fn avx2<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,pclmulqdq")]
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2")]
            fn avx512<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            match self.0 {
                // SAFETY: a `Vectors` has a level only if `best` found its instructions.
                Level::Avx512 => return unsafe { avx512(body) },
                // SAFETY: as above.
                Level::Avx2 => return unsafe { avx2(body) },
                Level::Portable => {}
            }
        }
        body()
    }
}
