//! The table of logs.

use tierce_center::model::{LogChunk, LogPage, RunId, limits};

use crate::world::*;

fn chunk(run: RunId, attempt: u32, index: u64) -> LogChunk {
    LogChunk { run, attempt, offset: index * limits::LOG_CHUNK_BYTES as u64, lines: vec![0; limits::LOG_CHUNK_BYTES] }
}

/// The indexes of an attempt's stored chunks.
async fn stored(world: &World, run: RunId, attempt: u32) -> Vec<u64> {
    let (mut page, mut indexes) = (LogPage::new(Default::default(), 1), Vec::new());
    page.begin_attempt(attempt);
    loop {
        let (chunks, has_more) = world.store.log_chunks(run, page.cursor).await.unwrap();
        chunks.iter().for_each(|chunk| page.add_chunk(chunk));
        indexes.extend(chunks.iter().map(|chunk| chunk.offset / limits::LOG_CHUNK_BYTES as u64));
        if !has_more {
            indexes.dedup();
            return indexes;
        }
    }
}

pub async fn logs_keep_start_and_end_and_go_with_their_runs(mut world: World, _: Option<&str>) {
    let mut runs = Vec::<RunId>::new();
    for (script, tiers) in [("0s ok", ""), ("0s permanent", ""), ("0s fail; 0s ok", "90m")] {
        runs.push(world.submit_one(submission(script, tiers)).await.parse().unwrap());
    }
    let [old, parked, recent] = runs[..] else { panic!("a run is missing") };
    for (app, own) in [("shop", 3), ("mail", 0)] {
        let chunks = [old, parked, recent, RunId::MIN].map(|run| chunk(run, 1, 0)).into();
        assert_eq!(world.store.own_chunks(&app.parse().unwrap(), chunks).await.unwrap().len(), own);
    }

    for indexes in [0..12, 10..20, 20..22] {
        world.store.write_logs(indexes.map(|index| chunk(old, 1, index)).collect()).await.unwrap();
    }
    assert_eq!(stored(&world, old, 1).await, Vec::from_iter((0..8).chain(14..22)));

    let late = limits::ATTEMPTS_KEPT as u32 + 1;
    let chunks = [(parked, 1), (parked, 2), (parked, 2), (parked, late), (recent, 1)];
    world.store.write_logs(chunks.map(|(run, attempt)| chunk(run, attempt, 0)).into()).await.unwrap();
    world.away("2h").await;
    world.prune("1h").await;
    for (run, attempt, chunks) in [(old, 1, 0), (parked, 1, 0), (parked, 2, 1), (parked, late, 1), (recent, 1, 1)] {
        assert_eq!(stored(&world, run, attempt).await.len(), chunks, "attempt {attempt} of {run}");
    }
}
