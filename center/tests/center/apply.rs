//! An app's definitions, stored as a whole.

use tierce_proto as pb;

use crate::world::*;

/// A follower comes before its parent, and both before the calendar and the limit that need them.
const TASKS: [(&str, &str); 2] = [("f", "after=p"), ("p", "every=4s | calendars=c")];

fn definitions(tasks: &[(&str, &str)]) -> pb::DefinitionSet {
    let task =
        |(name, fields): &(&str, &str)| pb::TaskDefinition { spec: Some(spec(name, fields)), ..Default::default() };
    pb::DefinitionSet {
        tasks: tasks.iter().map(task).collect(),
        calendars: calendar("c", "exclude=sun").spec.into_iter().collect(),
        limits: limit("task=p | concurrency=1").spec.into_iter().collect(),
        ..Default::default()
    }
}

/// Says what changed, or else the first problem.
async fn apply(world: &mut World, definitions: pb::DefinitionSet, prune: bool) -> Result<Vec<String>, String> {
    let request = Some(pb::ApplyRequest { definitions: Some(definitions), prune, ..Default::default() });
    let (anchor, pruned_apps) = (world.now_on(0).wall.as_second(), prune.then(|| "shop".into()).into_iter().collect());
    let mut plan = world.ask(pb::ApplyApp { request, anchor, pruned_apps, ..Default::default() }).await?;
    let changes =
        plan.changes.iter().map(|change| format!("{} {}", change.action().as_str_name(), change.name)).collect();
    plan.problems.drain(..).next().map_or(Ok(changes), |problem| Err(problem.message))
}

#[tokio::test]
async fn applying_the_same_again_moves_no_schedule_and_makes_no_revision() {
    both_ways(async |world| {
        assert_eq!(apply(world, definitions(&TASKS), false).await.unwrap().len(), 4);
        world.wait("3s").await;
        assert_eq!(apply(world, definitions(&TASKS), true).await, Ok(vec![]));
        world.wait("5s").await;
        assert_eq!([world.slots("p").await, world.slots("f").await], ["4:succeeded 8:succeeded"; 2]);
        assert!(world.runs().await.iter().all(|run| run.revision == 1));
    })
    .await;
}

#[tokio::test]
async fn one_bad_definition_stops_all_the_others() {
    let mut world = World::new().await;
    for (bad, cause) in [("every=1s | call=job.rum", "job.run"), ("after=nope", "nope"), ("after=bad", "shop/bad")] {
        let all = definitions(&[TASKS[0], TASKS[1], ("bad", bad)]);
        assert_says(&apply(&mut world, all, false).await.unwrap_err(), cause);
        assert_eq!((world.ask(pb::GetAppRequest::default()).await.unwrap().tasks, world.records(None).await), (0, 0));
    }
}

#[tokio::test]
async fn prune_deletes_what_is_left_out_unless_something_that_stays_needs_it() {
    both_ways(async |world| {
        apply(world, definitions(&TASKS), false).await.unwrap();
        let only = |task| pb::DefinitionSet { tasks: definitions(&[task]).tasks, ..Default::default() };
        assert_says(&apply(world, only(TASKS[0]), true).await.unwrap_err(), "shop/p");
        assert_eq!(apply(world, only(("new", "every=4s")), false).await.unwrap(), ["create shop/new"]);

        let mut deleted = apply(world, only(("new", "every=4s")), true).await.unwrap();
        deleted.sort();
        assert_eq!(deleted, ["delete shop task p", "delete shop/c", "delete shop/f", "delete shop/p"]);
        world.wait("4s").await;
        assert_eq!(world.runs().await.iter().map(|run| &*run.task).collect::<Vec<_>>(), ["shop/new"]);
    })
    .await;
}
