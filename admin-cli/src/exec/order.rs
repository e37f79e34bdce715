//! From a command of the file and an attempt to all that a process starts with.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tierce_sdk::Context;

use super::{Account, file::Command};

const SHELL: &str = "/bin/sh";
const PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";
/// What Debian gives for a home to the users who have none.
const NO_HOME: &str = "/nonexistent";

/// What the worker tells a keeper to start.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Order {
    pub program: String,
    pub args: Vec<String>,
    /// All its variables.
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
    pub stdin: String,
    pub user: Option<String>,
}

impl Order {
    /// Does nothing, as this user.
    pub fn trial(user: &str) -> Self {
        let args = vec!["-c".into(), ":".into()];
        Self { program: SHELL.into(), args, dir: "/".into(), user: Some(user.into()), ..Self::default() }
    }
}

/// A command, with what all its orders share.
pub struct Template {
    pub command: Command,
    order: Order,
}

impl Template {
    pub fn new(command: Command) -> Result<Self, String> {
        let account = command.user.as_deref().map(Account::named).transpose();
        let account = account.map_err(|why| format!("{why}; add it, or change the `user` of `{}`", command.name))?;
        let mut env = BTreeMap::from([("SHELL", SHELL), ("PATH", PATH), ("HOME", "/")]);
        let account = account.or_else(Account::own);
        if let Some(Account { name, home, .. }) = &account {
            env.extend([("LOGNAME", name.as_str()), ("USER", name), ("HOME", home)]);
        }
        env.extend(command.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));

        let (program, args) = match command.run.split_first() {
            Some((program, args)) => (program.clone(), args.to_vec()),
            // The last is the line's `$0`, so that the parameters are `$1` and on.
            None => (env["SHELL"].into(), ["-c", &command.shell, env["SHELL"]].map(Into::into).into()),
        };
        let dir = command.dir.clone().unwrap_or_else(|| if env["HOME"] == NO_HOME { "/" } else { env["HOME"] }.into());
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let order = Order { program, args, env, dir, stdin: command.stdin.clone(), user: command.user.clone() };
        Ok(Self { command, order })
    }

    /// `args` has one JSON text for each parameter.
    pub fn order(&self, cx: &Context, args: &[String]) -> Result<Order, String> {
        let mut order = self.order.clone();
        let options_have_ended = self.command.run.last().is_some_and(|last| last == "--");
        for (parameter, json) in self.command.parameters.iter().zip(args) {
            let text = parameter.text(json, options_have_ended)?;
            match &parameter.env {
                Some(name) => _ = order.env.insert(name.clone(), text),
                None => order.args.push(text),
            }
        }
        let slot = Timestamp::try_from(cx.scheduled_at()).map_err(|error| format!("its slot is no time: {error}"))?;
        let of_the_attempt = [
            ("TIERCE_RUN_ID", cx.run_id().to_owned()),
            ("TIERCE_ATTEMPT", cx.attempt().to_string()),
            ("TIERCE_SLOT", slot.to_string()),
            ("TIERCE_SHARD_INDEX", cx.shard().index.to_string()),
            ("TIERCE_SHARD_TOTAL", cx.shard().total.to_string()),
        ];
        order.env.extend(of_the_attempt.map(|(name, value)| (name.into(), value)));
        if let Some(trace) = cx.trace().cloned() {
            order.env.extend([("TRACEPARENT".into(), trace.traceparent), ("TRACESTATE".into(), trace.tracestate)]);
        }
        Ok(order)
    }
}
