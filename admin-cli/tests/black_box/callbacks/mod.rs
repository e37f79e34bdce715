//! Callbacks, over real HTTP to receivers that each test starts on loopback.

mod crashes;
mod credentials;
mod guard;
pub mod operating;
mod replies;
pub mod requests;
mod rogues;
