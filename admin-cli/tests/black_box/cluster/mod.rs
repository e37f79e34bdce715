//! Several nodes on one database, and what befalls them, their database and their clocks.

mod clocks;
mod following;
mod forwarding;
mod load;
mod outages;
mod ownership;
mod pulling;
mod reaching;
mod restoring;
mod starting;
