use sha2::{Digest, Sha256};

/// A hash that is the same on every node and in every version, for what must stay put.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    let hasher = parts.into_iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part).chain_update([0xff]));
    hasher.finalize().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}
