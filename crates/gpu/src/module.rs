//! The embedded code of kernels: PTX for any GPU, and machine code for the common ones.
//!
//! A `.cubins` file starts with the XXH64 of the compressed PTX that it was assembled from. For each architecture
//! there follow its number, as 90 for `sm_90`, a length, and so many bytes of a cubin under zstd.
//! Both numbers have 32 bits, and all are little-endian. `cargo xtask cubins` writes it.

use std::ffi::CString;

use twox_hash::XxHash64;

/// The kernels that one source file compiles to.
#[derive(Debug)]
pub struct Module {
    /// A name that no other module has.
    pub name: &'static str,
    /// Its PTX under zstd, which makes it several times smaller.
    pub compressed_ptx: &'static [u8],
    /// Its `.cubins` file, which may be empty or out of date.
    pub cubins: &'static [u8],
}

/// Embeds what `cargo xtask` made of the calling crate's `kernels/NAME.cu`.
#[macro_export]
macro_rules! module {
    ($name:literal) => {
        $crate::Module {
            name: $name,
            compressed_ptx: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/kernels/",
                $name,
                ".ptx.zst"
            )),
            cubins: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/kernels/",
                $name,
                ".cubins"
            )),
        }
    };
}

impl Module {
    /// The text of its PTX.
    pub fn ptx(&self) -> CString {
        let text = zstd::decode_all(self.compressed_ptx).expect("the embedded PTX is whole");
        CString::new(text).expect("PTX has no zero byte")
    }

    /// The cubin for a GPU of this compute capability, if there is one that was made from this PTX.
    pub fn cubin(&self, capability: (u32, u32)) -> Option<Vec<u8>> {
        let (major, minor) = capability;
        let (hash, mut rest) = self.cubins.split_first_chunk()?;
        if u64::from_le_bytes(*hash) != XxHash64::oneshot(0, self.compressed_ptx) {
            return None;
        }
        loop {
            let architecture = take_number(&mut rest)?;
            let length = take_number(&mut rest)?;
            let compressed = rest.split_off(..length as usize)?;
            // A cubin also runs on the later minor versions of its major one.
            if architecture / 10 == major && architecture % 10 <= minor {
                return zstd::decode_all(compressed).ok();
            }
        }
    }
}

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*number))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A module whose cubins are their architectures' names, and were made from `source`.
    fn made_from(source: &str) -> Module {
        let source = zstd::encode_all(source.as_bytes(), 1).unwrap();
        let mut cubins = XxHash64::oneshot(0, &source).to_le_bytes().to_vec();
        for architecture in [75u32, 80, 120] {
            let cubin = zstd::encode_all(format!("sm_{architecture}").as_bytes(), 1).unwrap();
            cubins.extend(architecture.to_le_bytes());
            cubins.extend((cubin.len() as u32).to_le_bytes());
            cubins.extend(cubin);
        }
        let compressed_ptx = zstd::encode_all(&b"today's PTX"[..], 1).unwrap().leak();
        Module { name: "test", compressed_ptx, cubins: cubins.leak() }
    }

    #[test]
    fn a_gpu_gets_the_cubin_of_its_major_version() {
        let module = made_from("today's PTX");
        for (capability, name) in [((7, 5), "sm_75"), ((8, 9), "sm_80"), ((12, 1), "sm_120")] {
            assert_eq!(module.cubin(capability), Some(name.into()));
        }
        for capability in [(7, 0), (9, 0), (13, 0)] {
            assert_eq!(module.cubin(capability), None);
        }
    }

    #[test]
    fn a_cubin_of_other_ptx_is_never_used() {
        assert_eq!(made_from("yesterday's PTX").cubin((8, 0)), None);
        assert_eq!(Module { cubins: &[], ..made_from("") }.cubin((8, 0)), None);
    }
}
