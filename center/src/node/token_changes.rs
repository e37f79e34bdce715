//! The ways in which tokens change, each with its entry in the audit log.

use jiff::Timestamp;
use tierce_proto as pb;
use uuid::Uuid;

use crate::{
    model::{ADMIN, CENTER, Caller, Refusal, Role, RunIds, Token, TokenHash, instant, limits},
    store::TokenChanges,
};

/// What put an admin token forward.
#[derive(Clone, Copy, PartialEq)]
pub enum AdminFrom {
    /// `admin.token`, which counts only in a database that has never had a token.
    File,
    Variable,
    Reset,
}

pub fn new_secret() -> String {
    format!("tierce_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

impl TokenChanges {
    pub fn create(&mut self, all: &[Token], token: Token, by: &Caller, now: Timestamp) -> Result<pb::Token, Refusal> {
        let (name, live) = (&token.caller, || all.iter().filter(|other| !other.is_revoked()));
        if live().any(|other| other.caller == *name) {
            return Err(Refusal::Exists(format!("token `{name}` exists; revoke it first, or choose another name")));
        }
        if live().count() >= limits::TOKENS {
            return Err(Refusal::Conflict(format!(
                "there are {} tokens, which is the limit; revoke some",
                limits::TOKENS
            )));
        }
        let pb::Token { apps, expires_at, .. } = &token.record;
        let apps = if apps.is_empty() { "every app".into() } else { apps.join(", ") };
        let until = instant::from_proto(*expires_at).map(|at| format!(", until {at:.0}")).unwrap_or_default();
        let detail = format!("{} for {apps}{until}", token.record.role().as_str_name());
        Ok(self.put(token, "token.create", detail, by, now))
    }

    pub fn revoke(
        &mut self,
        all: Vec<Token>,
        name: &Caller,
        by: &Caller,
        now: Timestamp,
    ) -> Result<pb::Token, Refusal> {
        let (ended, live): (Vec<_>, Vec<_>) = all.into_iter().partition(Token::is_revoked);
        let (mut named, others): (Vec<_>, Vec<_>) = live.into_iter().partition(|token| token.caller == *name);
        let mut token = named.pop().ok_or_else(|| {
            let known = others.iter().map(|other| other.caller.as_str());
            Refusal::unknown(format!("there is no token `{name}`"), name.as_str(), known, "see `tierce token list`")
        })?;
        let is_admin = |token: &Token| token.record.role() == Role::Admin && token.ending(now).is_none();
        if is_admin(&token) && !others.iter().any(is_admin) {
            return Err(Refusal::Conflict(format!(
                "`{name}` is the last admin token; create another first, or replace it with `tierce token reset-admin`"
            )));
        }
        for mut earlier in ended.into_iter().filter(|earlier| earlier.record.replaced && earlier.caller == *name) {
            earlier.record.replaced = false;
            self.tokens.push(earlier);
        }
        token.record.revoked_at = instant::to_proto(now);
        Ok(self.put(token, "token.revoke", String::new(), by, now))
    }

    /// Makes `hash` the token named `admin`, in the place of any other. Says whether it now is.
    pub fn set_admin(&mut self, all: Vec<Token>, hash: TokenHash, from: AdminFrom, now: Timestamp) -> bool {
        let known = all.iter().find(|token| token.hash == hash);
        let comes_back = from == AdminFrom::Variable && known.is_some_and(|token| token.record.replaced);
        if known.is_some() && !comes_back || from == AdminFrom::File && !all.is_empty() {
            return known.is_some_and(|token| token.caller.as_str() == ADMIN && !token.is_revoked());
        }
        for mut old in all.into_iter().filter(|token| token.caller.as_str() == ADMIN && token.hash != hash) {
            let replaced = from == AdminFrom::Variable && (!old.is_revoked() || old.record.replaced);
            (old.record.revoked_at, old.record.replaced) = (old.record.revoked_at.or(instant::to_proto(now)), replaced);
            self.tokens.push(old);
        }
        let (action, detail) = match from {
            AdminFrom::File => ("token.create", "the database's first"),
            AdminFrom::Variable => ("token.reset", "from TIERCE_ADMIN_TOKEN"),
            AdminFrom::Reset => ("token.reset", "by `tierce token reset-admin`"),
        };
        self.put(Token::admin(hash, now), action, detail.into(), &Caller::new(CENTER), now);
        true
    }

    fn put(&mut self, token: Token, action: &str, detail: String, by: &Caller, now: Timestamp) -> pb::Token {
        let (at, caller, target) = (instant::to_proto(now), by.to_string(), token.caller.to_string());
        let entry = pb::AuditEntry { at, caller, action: action.into(), app: String::new(), target, detail };
        self.audit.push((RunIds::new(fastrand::u64(..)).next(now), entry));
        self.tokens.push_mut(token).record.clone()
    }
}
