//! Defines, describes and tries channels and their rules.

use tierce_proto as pb;

use super::{Command, signed};
use crate::{
    engine::{Engine, incidents::Watch, troubles::cause},
    model::{
        Alert, AlertRules, Caller, Channel, ChannelKind, EndpointName, News, RecordKey, RecordKind, Refusal, Run,
        RunId, State, instant, limits, with_fields,
    },
    schedule::Tiers,
};

/// Makes each a command for the app `tierce`.
macro_rules! commands {
    ($($command:ident: $decide:ident -> $reply:ident, binding: $is_binding:literal;)+) => {
        $(impl Command for pb::$command {
            type Reply = pb::$reply;

            fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::$reply, Refusal> {
                $decide(self, engine, caller)
            }

            fn is_binding(&self) -> bool {
                $is_binding
            }

            fn suits_center(&self) -> bool {
                true
            }
        })+
    };
}

commands! {
    CreateChannelRequest: create -> Channel, binding: true;
    EditChannelRequest: edit -> Channel, binding: true;
    DeleteChannelRequest: delete -> Channel, binding: true;
    SetRulesRequest: set_rules -> Channel, binding: true;
    DeleteRulesRequest: delete_rules -> Channel, binding: true;
    SendTest: send_test -> Run, binding: true;
    ListChannelsRequest: list -> ListChannelsResponse, binding: false;
    ListIncidentsRequest: list_incidents -> ListIncidentsResponse, binding: false;
}

fn create(request: &pb::CreateChannelRequest, engine: &mut Engine, _: &Caller) -> Result<pb::Channel, Refusal> {
    let (mut spec, mut new_secret) = (request.spec.clone().unwrap_or_default(), String::new());
    if spec.kind.parse::<ChannelKind>()? == ChannelKind::Webhook && spec.secret.is_empty() {
        new_secret = engine.new_signing_key().reveal().secret;
        spec.secret.clone_from(&new_secret);
    }
    let channel = Channel::parse(spec, engine.now)?;
    let (name, own) = (channel.endpoint.name.clone(), &channel.spec.name);
    if engine.alerts.watches.contains_key(&name) {
        return Err(Refusal::Exists(format!(
            "channel `{own}` exists; change it with `tierce alert channel edit {own}`"
        )));
    }
    engine.check_room_for(engine.alerts.watches.len() + 1, limits::CHANNELS, "channels")?;
    let scopes = match (request.no_rules, &request.scopes[..]) {
        (false, []) => &[String::new()][..],
        (true, [_, ..]) => return Err(Refusal::Invalid("with no rules it is for no app or task; keep one".into())),
        (_, scopes) => scopes,
    };
    let rule = |scope: &String| pb::AlertRule { kind: "all".into(), scope: scope.clone(), ..Default::default() };
    let rules = AlertRules::parse(&Vec::from_iter(scopes.iter().map(rule)))?;
    engine.alerts.watches.insert(name.clone(), Watch::new(channel, rules));
    Ok(pb::Channel { new_secret, ..engine.update_channel(&name, |_| {}) })
}

fn edit(request: &pb::EditChannelRequest, engine: &mut Engine, _: &Caller) -> Result<pb::Channel, Refusal> {
    let new = request.spec.clone().unwrap_or_default();
    let (name, Watch { channel: old, .. }) = engine.find_channel(&new.name)?;
    let edited =
        Channel::parse(with_fields("ChannelSpec", &old.spec, &new, &request.fields)?, old.endpoint.created_at)?;
    let login_at = |channel: &Channel| channel.mail.as_ref().filter(|it| it.login.is_some()).map(|it| it.host.clone());
    if login_at(&edited).is_some_and(|host| Some(host) != login_at(old)) && !request.fields.contains(&"secret".into()) {
        return Err(Refusal::Invalid("the stored secret goes to no other server; give --secret-file too".into()));
    }
    // The edit may be what its message is waiting for.
    let waiting = engine.messages_to(&name).filter(|run| run.state == State::Waiting);
    Vec::from_iter(waiting.map(|run| run.id)).into_iter().for_each(|id| engine.reopen(id));
    engine.tell_again(&name);
    Ok(engine.update_channel(&name, |watch| watch.channel = edited.into()))
}

fn delete(request: &pb::DeleteChannelRequest, engine: &mut Engine, caller: &Caller) -> Result<pb::Channel, Refusal> {
    let (name, watch) = engine.find_channel(&request.name)?;
    let (described, reason) = (engine.describe_channel(watch), signed("its channel was deleted", caller, "")?);
    let messages: Vec<RunId> = engine.messages_to(&name).map(|run| run.id).collect();
    messages.into_iter().for_each(|id| engine.cancel_run(id, reason.clone()));
    if let Some(mut watch) = engine.alerts.watches.remove(&name) {
        for key in Vec::from_iter(watch.incidents.keys().cloned()) {
            watch.put(key, None, &mut engine.turn.changes);
        }
        engine.turn.changes.remove(record_key(&watch));
    }
    Ok(described)
}

fn set_rules(request: &pb::SetRulesRequest, engine: &mut Engine, _: &Caller) -> Result<pb::Channel, Refusal> {
    let (name, watch) = engine.find_channel(&request.channel)?;
    let mut rules = watch.rules.clone();
    request.rules.iter().try_for_each(|rule| rules.set(rule))?;
    Ok(engine.update_channel(&name, |watch| watch.rules = rules))
}

fn delete_rules(request: &pb::DeleteRulesRequest, engine: &mut Engine, _: &Caller) -> Result<pb::Channel, Refusal> {
    let (name, watch) = engine.find_channel(&request.channel)?;
    let mut rules = watch.rules.clone();
    for rule in &request.rules {
        if !rules.remove(rule)? {
            let (channel, scope) = (&request.channel, if rule.scope.is_empty() { "all apps" } else { &rule.scope });
            return Err(Refusal::NotFound(format!(
                "channel `{channel}` has no rule `{}` for {scope}; see `tierce alert rule list {channel}`, \
                 or silence a wider one with `tierce alert rule set --off`",
                rule.kind
            )));
        }
    }
    Ok(engine.update_channel(&name, |watch| watch.rules = rules))
}

fn send_test(request: &pb::SendTest, engine: &mut Engine, caller: &Caller) -> Result<pb::Run, Refusal> {
    let (name, _) = engine.find_channel(&request.name)?;
    let test = Alert::new(News::Test, &[], &request.public_url, &engine.settings.zone, engine.now);
    let id = engine.add_message(&name, &test, Tiers::none());
    engine.update_run(id, |run| (run.created_by, run.timeout) = (Some(caller.clone()), Some(Channel::TIMEOUT)));
    engine.describe_run(id)
}

fn list(
    request: &pb::ListChannelsRequest,
    engine: &mut Engine,
    _: &Caller,
) -> Result<pb::ListChannelsResponse, Refusal> {
    let channels = engine.channels(&request.name)?.into_iter().map(|watch| engine.describe_channel(watch));
    Ok(pb::ListChannelsResponse { channels: channels.collect() })
}

fn list_incidents(
    request: &pb::ListIncidentsRequest,
    engine: &mut Engine,
    _: &Caller,
) -> Result<pb::ListIncidentsResponse, Refusal> {
    let open = Vec::from_iter(engine.channels(&request.channel)?.into_iter().flat_map(Watch::open));
    let total = open.len() as u64;
    Ok(pb::ListIncidentsResponse { incidents: open.into_iter().take(request.limit as usize).cloned().collect(), total })
}

fn record_key(watch: &Watch) -> RecordKey {
    RecordKey(RecordKind::Channel, watch.channel.spec.name.clone())
}

impl Engine {
    fn find_channel(&self, own: &str) -> Result<(EndpointName, &Watch), Refusal> {
        let name = Channel::endpoint_name(own)?;
        let watch = self.alerts.watches.get(&name).ok_or_else(|| {
            let known = self.alerts.watches.values().map(|watch| watch.channel.spec.name.as_str());
            Refusal::unknown(format!("there is no channel `{own}`"), own, known, "see `tierce alert channel list`")
        })?;
        Ok((name, watch))
    }

    /// The one that is named, or else all.
    fn channels(&self, named: &str) -> Result<Vec<&Watch>, Refusal> {
        Ok(if named.is_empty() { self.alerts.watches.values().collect() } else { vec![self.find_channel(named)?.1] })
    }

    fn messages_to<'a>(&'a self, channel: &'a EndpointName) -> impl Iterator<Item = &'a Run> {
        self.runs.iter().filter(move |run| run.is_active() && run.target.endpoint() == Some(channel))
    }

    /// Changes a channel that exists, stores it and describes it.
    fn update_channel(&mut self, name: &EndpointName, change: impl FnOnce(&mut Watch)) -> pb::Channel {
        if let Some(watch) = self.alerts.watches.get_mut(name) {
            change(watch);
        }
        let watch = &self.alerts.watches[name];
        let described = self.describe_channel(watch);
        let (spec, rules) = (Some(watch.channel.spec.clone()), described.rules.clone());
        let stored = pb::Channel { spec, rules, created_at: described.created_at, ..Default::default() };
        self.turn.changes.put(record_key(watch), Some(&stored));
        described
    }

    fn describe_channel(&self, watch: &Watch) -> pb::Channel {
        let endpoint = &watch.channel.endpoint;
        pb::Channel {
            spec: Some(watch.channel.describe()),
            rules: watch.rules.record(),
            created_at: instant::to_proto(endpoint.created_at),
            incidents: watch.open().count() as u32,
            error: self.messages_to(&endpoint.name).map(cause).max().unwrap_or_default().into(),
            new_secret: String::new(),
        }
    }
}
