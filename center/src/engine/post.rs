//! Carries news between apps, which may have different owners. An app writes to itself in the same way.
//!
//! A letter is stored in the turn that writes it, and sent until its reader has committed it. Letters go in order,
//! and the reader keeps the last one's number, so each is read once.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use tierce_proto::{self as pb, letter::Content};

use super::{Command, Engine, Needs};
use crate::model::{AppName, Caller, Map, RecordKey, RecordKind, Refusal, TaskName};

const LETTERS_AT_ONCE: usize = 500;
const BETWEEN_TRIES: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct PostOffice {
    outboxes: BTreeMap<AppName, Outbox>,
    written: u64,
    /// The epoch and number of the last letter that was read from each app.
    pub read: Map<String, (u64, u64)>,
}

#[derive(Default)]
struct Outbox {
    letters: VecDeque<pb::Letter>,
    /// The epoch in which its first letters were sent, and how many, until it is known how that went.
    under_way: Option<(u64, usize)>,
    not_before: Duration,
}

/// How a [`pb::Post`] went. Each must get exactly one.
pub struct Posted {
    pub to: AppName,
    pub epoch: u64,
    pub is_read: bool,
}

impl PostOffice {
    pub fn keep(&mut self, letter: pb::Letter) {
        let reader = if let Some(Content::Notice(_)) = letter.content { &letter.follower } else { &letter.parent };
        if let Ok(reader) = reader.parse::<TaskName>() {
            self.outboxes.entry(reader.app()).or_default().letters.push_back(letter);
        }
    }

    /// When an outbox is next tried again, on the engine's uptime.
    pub fn next_try(&self) -> Option<Duration> {
        self.outboxes.values().filter(|outbox| outbox.under_way.is_none()).map(|outbox| outbox.not_before).min()
    }
}

fn key(letter: &pb::Letter) -> RecordKey {
    RecordKey(RecordKind::Letter, format!("{:016x}{:016x}", letter.epoch, letter.number))
}

impl Engine {
    pub(super) fn write_letter(&mut self, parent: &TaskName, follower: &TaskName, content: Content) {
        self.post.written += 1;
        let (epoch, number, content) = (self.epoch, self.post.written, Some(content));
        let letter = pb::Letter { epoch, number, parent: parent.to_string(), follower: follower.to_string(), content };
        self.turn.changes.put(key(&letter), Some(&letter));
        self.post.keep(letter);
    }

    /// What to send to each app once the turn is committed.
    pub(super) fn take_post(&mut self) -> Vec<(AppName, pb::Post)> {
        let outboxes = self.post.outboxes.iter_mut();
        let ready = outboxes.filter(|(_, outbox)| outbox.under_way.is_none() && outbox.not_before <= self.uptime);
        let post = ready.map(|(to, outbox)| {
            let letters = Vec::from_iter(outbox.letters.iter().take(LETTERS_AT_ONCE).cloned());
            outbox.under_way = Some((self.epoch, letters.len()));
            (to.clone(), pb::Post { from: self.app.to_string(), letters })
        });
        post.collect()
    }

    fn unread<'a>(&self, post: &'a pb::Post) -> impl Iterator<Item = &'a pb::Letter> + use<'a> {
        let read = self.post.read.get(&post.from).copied();
        post.letters.iter().filter(move |letter| Some((letter.epoch, letter.number)) > read)
    }
}

impl Command for Posted {
    type Reply = ();

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<(), Refusal> {
        let Some(outbox) = engine.post.outboxes.get_mut(&self.to) else { return Ok(()) };
        match outbox.under_way.take_if(|(epoch, _)| *epoch == self.epoch) {
            Some((_, count)) if self.is_read => {
                outbox.letters.drain(..count).for_each(|letter| engine.turn.changes.remove(key(&letter)));
            }
            Some(_) => outbox.not_before = engine.uptime + BETWEEN_TRIES,
            None => {}
        }
        if outbox.letters.is_empty() {
            engine.post.outboxes.remove(&self.to);
        }
        Ok(())
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for pb::Post {
    type Reply = pb::PostResponse;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        needs.keys.extend(engine.unread(self).flat_map(|letter| engine.keys_of_follower(letter)));
    }

    fn further_needs(&self, engine: &Engine, needs: &mut Needs) {
        let keys = engine.unread(self).flat_map(|letter| engine.keys_of_follower(letter));
        keys.filter_map(|key| engine.turn.keys.get(&key)).for_each(|&id| engine.need_run_by_id(id, needs));
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        for letter in engine.unread(self) {
            if let (Ok(parent), Ok(follower)) = (letter.parent.parse(), letter.follower.parse()) {
                match &letter.content {
                    Some(Content::Follows(follows)) => engine.list_follower(parent, follower, *follows),
                    Some(Content::Notice(notice)) => engine.read_notice(&parent, &follower, notice),
                    None => {}
                }
            }
            engine.post.read.insert(self.from.clone(), (letter.epoch, letter.number));
            let last = pb::Letter { epoch: letter.epoch, number: letter.number, ..Default::default() };
            engine.turn.changes.put(RecordKey(RecordKind::Read, self.from.clone()), Some(&last));
        }
        Ok(pb::PostResponse {})
    }

    fn weight(&self) -> usize {
        self.letters.len()
    }
}
