//! Callbacks, over real HTTP to receivers that each test starts on loopback.

mod crashes;
mod credentials;
mod guard;
mod operating;
mod replies;
mod requests;
mod rogues;
