//! The tables. Their models do not leave `store`.

macro_rules! entity {
    ($(#[$doc:meta])* $module:ident = $table:literal, key { $($key:ident: $key_type:ty),+ }, $($column:tt)+) => {
        $(#[$doc])*
        pub mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model {
                $(#[sea_orm(primary_key, auto_increment = false)] pub $key: $key_type,)+
                $($column)+
            }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

entity! {
    /// The body is a `Token`. A revoked one stays, so that no setting or file brings it back.
    token = "tierce_tokens", key { hash: Vec<u8> },
    pub body: Vec<u8>,
}

entity! {
    /// The console's sign-in links and sessions.
    sign_in = "tierce_sign_ins", key { hash: Vec<u8> },
    /// A `SignInKind`.
    pub kind: i32,
    /// The hash of the token that it stands for.
    pub token: Vec<u8>,
    pub expires_at: i64,
}

entity! {
    /// Numbers by name: the count of changes to the tokens, and the `Home`.
    counter = "tierce_counters", key { name: String },
    pub count: i64,
}

entity! {
    /// The body is an `AuditEntry`.
    audit = "tierce_audit", key { id: Vec<u8> },
    pub app: String,
    pub caller: String,
    pub action: String,
    pub target: Vec<u8>,
    pub body: Vec<u8>,
}

entity! {
    /// Every write for an app first locks this row where the epoch is still its own.
    app = "tierce_apps", key { name: String },
    pub epoch: i64,
    /// A `SkipPatterns`.
    pub ledger_skips: Vec<u8>,
    /// The node that loaded it last, or empty once that has let it go. Only the epoch keeps others from writing.
    pub owner: String,
    /// A `Hold`.
    pub hold: Vec<u8>,
}

entity! {
    /// What every commit of an app moves on. One that has had none has no row.
    mark = "tierce_marks", key { app: String },
    pub fired_at: i64,
    pub fired_task: String,
    pub runs_made: i64,
}

entity! {
    /// The body is a `StoredNode`.
    node = "tierce_nodes", key { id: String },
    /// Changes for as long as the node is up, so nobody has to compare clocks.
    pub beat: i64,
    /// 1 once another node has found it silent, until its next beat.
    pub lost: i32,
    pub body: Vec<u8>,
}

entity! {
    /// The body is a `Task`.
    task = "tierce_tasks", key { app: String, name: String },
    pub revision: i64,
    pub body: Vec<u8>,
}

entity! {
    /// Every definition that a task has had. The body is the `Task` as it then was.
    revision = "tierce_revisions", key { task: String, revision: i64 },
    pub body: Vec<u8>,
}

entity! {
    /// The body is an `OfferedHandler`.
    handler = "tierce_handlers", key { app: String, signature: String },
    pub body: Vec<u8>,
}

entity! {
    /// Live workers. The body is a `RegisterRequest`.
    worker = "tierce_workers", key { app: String, id: String },
    pub body: Vec<u8>,
}

entity! {
    /// Runs that are waiting, on a worker or parked. The body is a `Run`.
    live_run = "tierce_live_runs", key { id: Vec<u8> },
    pub app: String,
    pub task: String,
    pub endpoint: String,
    pub state: i32,
    /// A `LaneName`, or one of the names in `rows.rs`.
    pub lane: String,
    /// Less its head start.
    pub due_at: i64,
    pub body: Vec<u8>,
}

entity! {
    /// Runs that have just started, many to a row; `engine/sheets.rs` says why. The body is a `StoredSheet`, and the
    /// ids are the least and the greatest in it.
    sheet = "tierce_sheets", key { id: Vec<u8> },
    pub last_id: Vec<u8>,
    pub app: String,
    pub body: Vec<u8>,
}

entity! {
    /// All other runs. The body is a `Run`.
    history = "tierce_history", key { id: Vec<u8> },
    pub app: String,
    pub task: String,
    pub endpoint: String,
    pub state: i32,
    /// See `rows::bucket`.
    pub bucket: i64,
    pub ended_at: i64,
    pub body: Vec<u8>,
}

entity! {
    /// The chunks of attempts' logs. The body is a `LogLines`.
    log = "tierce_logs", key { run_id: Vec<u8>, attempt: i64, byte_offset: i64 },
    pub body: Vec<u8>,
}

entity! {
    /// Idempotency keys, which outlast their runs' history.
    run_key = "tierce_run_keys", key { app: String, run_key: Vec<u8> },
    pub run_id: Vec<u8>,
    /// `i64::MAX` while the run is live.
    pub expires_at: i64,
}

entity! {
    /// The body is a `StoredEndpoint`.
    endpoint = "tierce_endpoints", key { app: String, name: String },
    pub body: Vec<u8>,
}

entity! {
    /// The ledger, and the subjects of callbacks. The body is a `StoredEntry`.
    entry = "tierce_ledger", key { app: String, entry_key: Vec<u8> },
    pub state: i32,
    /// `i64::MAX` while a ticket or a callback depends on it.
    pub settled_at: i64,
    pub body: Vec<u8>,
}

entity! {
    /// Limits, calendars and the like. `model::RecordKind` says what each kind holds.
    record = "tierce_records", key { app: String, kind: i32, name: Vec<u8> },
    pub body: Vec<u8>,
}
