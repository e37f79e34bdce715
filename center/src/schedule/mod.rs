//! The next slot after an instant.
