//! What a token is, and whose work it reaches.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tierce_proto as pb;

use super::{AppName, Caller, Refusal, Role, instant, limits};
use crate::schedule::{Zone, parse_duration, parse_time, quoted};

/// The name of the token that a database starts with.
pub const ADMIN: &str = "admin";
/// The name under which the center itself acts, and that of the app which holds its alerts.
pub const CENTER: &str = "tierce";

/// All that is kept of a token itself. One that the center makes has 244 random bits, so no slow hash is needed.
pub type TokenHash = [u8; 32];

pub struct Token {
    pub hash: TokenHash,
    pub caller: Caller,
    /// Empty for all.
    pub apps: Vec<AppName>,
    pub record: pb::Token,
}

pub fn reserved_app() -> Refusal {
    Refusal::Invalid(format!("the app `{CENTER}` is the center's own, for alerts; see `tierce alert`, or use another"))
}

pub fn hash_token(secret: &str) -> TokenHash {
    Sha256::digest(secret).into()
}

impl Token {
    pub fn parse(
        request: &pb::CreateTokenRequest,
        hash: TokenHash,
        by: &Caller,
        now: Timestamp,
        zone: &Zone,
    ) -> Result<Self, Refusal> {
        let name: Caller = request.name.parse()?;
        if [ADMIN, CENTER].contains(&name.as_str().to_ascii_lowercase().as_str()) {
            return Err(Refusal::Invalid(format!("the name `{name}` is the center's own; choose another")));
        }
        let role =
            Role::from_str_name(&request.role.trim().to_ascii_lowercase()).filter(|&role| role != Role::Unspecified);
        let role = role.ok_or_else(|| {
            Refusal::Invalid(format!("{} is not a role; use admin, operator, viewer or app", quoted(&request.role)))
        })?;
        let mut apps = request.apps.clone();
        apps.sort_unstable();
        apps.dedup();
        check_apps(role, apps.len())?;
        // Its runs tell of every app.
        if apps.iter().any(|app| app == CENTER) {
            return Err(reserved_app());
        }
        let expires_at = match parse_duration(&request.expires) {
            _ if request.expires.is_empty() => None,
            Ok(life) => Some(instant::after(now, life)),
            Err(_) => Some(parse_time(&request.expires, zone).map_err(|invalid| {
                Refusal::Invalid(format!("the expiry: {invalid}; a duration such as `90d` counts from now"))
            })?),
        };
        if expires_at.is_some_and(|at| at <= now) {
            return Err(Refusal::Invalid("the expiry has passed already; give a later one".into()));
        }
        let (name, expires_at) = (name.to_string(), expires_at.and_then(instant::to_proto));
        Self::from_record(hash, pb::Token { name, role: role.into(), apps, expires_at, ..made(by, now) })
    }

    pub fn admin(hash: TokenHash, now: Timestamp) -> Self {
        let record = pb::Token { name: ADMIN.into(), role: Role::Admin.into(), ..made(&Caller::new(CENTER), now) };
        Self { hash, caller: Caller::new(ADMIN), apps: Vec::new(), record }
    }

    pub fn from_record(hash: TokenHash, record: pb::Token) -> Result<Self, Refusal> {
        let apps = record.apps.iter().map(|app| app.parse()).collect::<Result<_, _>>()?;
        Ok(Self { hash, caller: record.name.parse()?, apps, record })
    }

    pub fn is_revoked(&self) -> bool {
        self.record.revoked_at.is_some()
    }

    /// Why it no longer works, if it does not.
    pub fn ending(&self, now: Timestamp) -> Option<String> {
        let name = &self.caller;
        match instant::from_proto(self.record.expires_at) {
            _ if self.is_revoked() => Some(format!("token `{name}` was revoked")),
            Some(at) if at <= now => Some(format!("token `{name}` expired at {at:.0}")),
            _ => None,
        }
    }

    pub fn reaches(&self, app: &str) -> bool {
        self.apps.is_empty() || self.apps.iter().any(|own| own.as_str() == app)
    }

    /// Says the same whether or not the app exists.
    pub fn check_reaches(&self, app: &AppName) -> Result<(), Refusal> {
        if self.reaches(app.as_str()) {
            return Ok(());
        }
        let (name, own) = (&self.caller, quoted(&self.record.apps.join(", ")));
        Err(Refusal::Forbidden(format!("token `{name}` is for {own} alone; app `{app}` needs another")))
    }
}

fn made(by: &Caller, now: Timestamp) -> pb::Token {
    pb::Token { created_at: instant::to_proto(now), created_by: by.to_string(), ..Default::default() }
}

fn check_apps(role: Role, count: usize) -> Result<(), Refusal> {
    let most = limits::APPS_PER_TOKEN;
    let problem = match (role, count) {
        (Role::App, 0) => "an app's token needs its app; give --app".into(),
        (Role::Admin, 1..) => "an admin can make tokens for any app, so has no --app; use the role `operator`".into(),
        _ if count > most => format!("{count} apps are over a token's limit of {most}; leave --app out for all"),
        _ => return Ok(()),
    };
    Err(Refusal::Invalid(problem))
}
