//! The table of small records, and the lanes of runs that stand aside.

use tierce_center::model::limits;
use tierce_proto as pb;

use crate::world::*;

pub async fn limits_calendars_chunks_and_side_lanes_read_back(mut world: World, url: Option<&str>) {
    let longest = "é".repeat(127);
    for group in ["g", "G", "g'\0", &longest] {
        world.ask(limit(&format!("group={group} | rate=1/1h"))).await.unwrap();
    }
    let days = (2030..2110).flat_map(|year| (1..=12).map(move |month| format!("{year}-{month:02}-01")));
    let stored = world.ask(calendar("C", &format!("exclude={}", Vec::from_iter(days).join(",")))).await.unwrap();
    let rated = world.give_all(["group=g", "group=G", "group=g", &format!("group={longest}")]).await;
    // One chunk is more than MySQL's `blob` holds.
    let parent = world.give(&format!("script=2s ok fan=3 chunk=2 > 0s ok {}", "x".repeat(70_000))).await;

    let mut other = Worker::new("other".into(), "b:1", 1).registration();
    other.handlers[0].method = "m".repeat(limits::SIGNATURE_BYTES - "job.(string)".len());
    let call = format!("job.{}", other.handlers[0].method);
    world.ask(other.clone()).await.unwrap();
    let aside = world.give(&format!("call={call} | labels=gpu | group={longest}x")).await;

    world.away("1s").await;
    world.wait("1s").await;
    assert_eq!(world.ask(pb::ListLimitsRequest::default()).await.unwrap().limits.len(), 4);
    assert_eq!(world.ask(pb::GetCalendar { name: "shop/C".into() }).await.unwrap(), stored);
    assert_eq!((&*world.starts(&rated), &*world.tally(&parent).await), ("0 0 - 0", "succeeded: 3 succeeded"));
    assert_says(&world.run(&aside).await.reason, "gpu");

    world.start_worker("b:1", 1).is_registered = true;
    world.workers[1].id = other.worker_id.clone();
    world.ask(pb::RegisterRequest { labels: vec!["gpu".into()], ..other }).await.unwrap();
    world.wait("5s").await;
    assert_eq!(world.story(&aside).await, "succeeded: succeeded");

    let before = world.records(url).await;
    world.ask(pb::DeleteCalendar { name: "shop/C".into() }).await.unwrap();
    assert_eq!(world.records(url).await, before - 1);
}
