use sha2::{Digest, Sha256};

/// Bytes that nobody can guess, from a seed that the node gives. So the engine can make secrets and still repeat exactly.
pub struct Entropy {
    seed: [u8; 32],
    draws: u64,
}

impl Entropy {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { seed, draws: 0 }
    }

    pub fn bytes(&mut self) -> [u8; 32] {
        self.draws += 1;
        Sha256::new().chain_update(self.seed).chain_update(self.draws.to_be_bytes()).finalize().into()
    }

    pub fn number(&mut self) -> u64 {
        self.bytes().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
    }
}
