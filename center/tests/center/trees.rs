//! Who may follow whom, and what an edit or a deletion does to that.

use crate::world::*;

#[tokio::test]
async fn a_cycle_is_refused_by_name_and_so_are_other_bad_parents() {
    both_ways(async |world| {
        world.define(&[("a", "every=1h"), ("b", "after=a"), ("c", "after=b"), ("other", "every=2h")]).await;
        let cycle = world.ask(edit("a", "after=c")).await.unwrap_err();
        ["cycle", "shop/a", "shop/b", "shop/c"].iter().for_each(|word| assert_says(&cycle, word));
        assert_says(&world.ask(edit("b", "after=b")).await.unwrap_err(), "shop/b");
        assert_says(&world.ask(edit("c", "after=b,other")).await.unwrap_err(), "--per");
        for (fields, cause) in [
            ("after=othre", "shop/othre"),
            ("after=a,other", "--per"),
            ("after=a | every=1h", "--after"),
            ("after=a | per=week", "day"),
            ("after=a | on=maybe", "either"),
            ("every=1h | on=failure", "--after"),
            ("every=1h | per=day", "--after"),
        ] {
            assert_says(&world.ask(create("f", fields)).await.unwrap_err(), cause);
        }
        world.define(&[("f", "after=a,c"), ("g", "after=c,other | per=day")]).await;
    })
    .await;
}

#[tokio::test]
async fn a_task_can_be_deleted_only_when_none_follows_it() {
    both_ways(async |world| {
        world.define(&[("a", "every=2s | script=1s ok"), ("b", "every=2s"), ("f", "after=a"), ("g", "after=a")]).await;
        world.wait("2s").await;
        world.ask(delete("g")).await.unwrap();
        assert_says(&world.ask(delete("a")).await.unwrap_err(), "shop/f");
        world.wait("1s").await;
        world.ask(edit("f", "after=b")).await.unwrap();
        world.wait("1s").await;
        world.ask(delete("a")).await.unwrap();
        assert_says(&world.ask(delete("b")).await.unwrap_err(), "shop/f");
        assert_eq!([world.slots("f").await, world.slots("g").await], ["2:succeeded 4:succeeded", "2:cancelled"]);

        world.ask(edit("f", "manual=yes")).await.unwrap();
        world.ask(delete("b")).await.unwrap();
        world.wait("1s").await;
        assert_eq!(world.records(None).await, 1, "only the number of the last letter is left");
    })
    .await;
}

#[tokio::test]
async fn a_parent_cannot_be_deleted_before_the_post_has_told_it_of_its_follower() {
    let mut world = World::new().await;
    world.define(&[("p", "every=2s")]).await;
    let _created = world.send(create("f", "after=p"));
    assert_says(&world.ask(delete("p")).await.unwrap_err(), "shop/f");
}

#[tokio::test]
async fn no_run_waits_for_ever_on_a_parent_that_its_task_no_longer_follows() {
    both_ways(async |world| {
        world.define(&[("a", "every=10s | script=2s ok"), ("b", "every=10s | script=2s ok")]).await;
        world.define(&[("fewer", "after=a,b"), ("none", "after=a")]).await;
        world.wait("11s").await;
        world.ask(edit("fewer", "after=a")).await.unwrap();
        world.ask(edit("none", "manual=yes")).await.unwrap();
        world.wait("3s").await;
        assert_eq!(world.slots("fewer").await, "10:succeeded");
        assert!(!world.slots("none").await.contains("waiting"));
    })
    .await;
}

#[tokio::test]
async fn a_new_follower_begins_with_the_next_slot() {
    both_ways(async |world| {
        world.define(&[("p", "every=2s")]).await;
        world.wait("4s").await;
        world.define(&[("f", "after=p")]).await;
        world.wait("2s").await;
        assert_eq!(world.slots("f").await, "6:succeeded");
    })
    .await;
}
