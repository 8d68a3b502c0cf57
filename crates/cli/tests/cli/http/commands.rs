//! The operators' commands, for people and for scripts.

use anyhow::Result;
use futures::{TryStreamExt, executor::block_on};
use serde_json::json;

use super::{AWKWARD, Site, assert_inert, bury};

/// The words of each line of a table, without the column `varying`.
fn rows(table: &str, varying: usize) -> Vec<String> {
    let row = |line: &str| {
        let mut words: Vec<_> = line.split_whitespace().collect();
        words.remove(varying);
        words.join(" ")
    };
    table.lines().map(row).collect()
}

#[test]
fn queues_why_and_peek_show_a_backlog_and_leave_it_as_it_was() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["first", "second"])?;
    let queues = ["QUEUE READY UNACKED DELAYED CONSUMERS WHY", "jobs 2 0 0 0 no consumer"];
    assert_eq!(rows(&site.says("queues"), 5), queues);
    assert_eq!(site.json("queues")[0]["ready"], 2);
    assert_eq!(site.json("queues other"), json!([]));
    assert!(site.says("why jobs").starts_with("2 messages are waiting, and the queue has no"));
    assert_eq!(site.json("why jobs")[0]["cause"], "no_consumer");
    let messages = site.says("peek jobs");
    assert!(messages.contains("first\n") && messages.ends_with("second\n"), "{messages}");
    assert_eq!(site.json("peek jobs --skip 1")[0]["body"], "second");

    assert_eq!(site.server.drain_as("jobs", |job| job.is_redelivered())?, [false, false]);
    assert_eq!(site.says("why jobs"), "\"jobs\" is healthy: 0 ready, 0 unacked, 0 consumers.\n");
    assert_eq!(site.json("why jobs"), json!([]));
    for command in ["why", "peek", "consumers", "pause", "resume", "purge", "redrive", "release"] {
        site.run(&format!("{command} other"), "").fails_with("there is no queue \"other\"");
    }
    Ok(())
}

#[test]
fn why_points_to_what_a_worker_gave_up_on_and_redrive_finds_it() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["not JSON"])?;
    block_on(async {
        let client = fairlane::connect(site.server.url()).await?;
        let dead = client.queue("jobs.dead").declare().await?;
        let buried = async { while dead.counts().await.is_ok_and(|counts| counts.ready == 0) {} };
        let worker = client.queue("jobs").existing().await?.worker().until(buried);
        worker.run(async |_: u32| anyhow::Ok(())).await
    })?;
    let why = site.says("why jobs");
    assert!(why.contains("\"jobs.dead\" holds 1 message"), "{why}");
    assert_eq!(site.says("redrive jobs --yes"), "Moved 1 message back.\n");
    Ok(())
}

#[test]
fn pause_and_resume_say_whether_they_changed_anything() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["job"])?;
    assert!(site.says("pause jobs").starts_with("Paused \"jobs\""));
    assert_eq!(site.json("pause jobs"), json!({ "paused": true, "changed": false }));
    assert!(site.server.drain("jobs")?.is_empty());
    assert_eq!(site.json("resume jobs"), json!({ "paused": false, "changed": true }));
    assert_eq!(site.says("resume jobs"), "\"jobs\" was not paused.\n");
    assert_eq!(site.server.drain("jobs")?, ["job"]);
    Ok(())
}

/// Checks that `line` tells its `plan`, and does nothing unless the answer is yes.
fn asks_first(site: &Site, line: &str, plan: &str) -> String {
    let totals = || {
        site.ask("GET /api/queues?limit=0", &[]).body.split_once("totals").map(|it| it.1.to_owned())
    };
    let before = totals().expect("an overview has totals");
    for answer in ["n\n", "\n", "yes please\n"] {
        site.run(line, answer).fails_with(plan).fails_with("nothing was changed");
    }
    site.run(&format!("{line} --json"), "").fails_with("with nobody to answer, pass --yes");
    assert_eq!(totals(), Some(before));
    site.run(line, "y\n").succeeds().out
}

#[test]
fn purge_asks_first() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["a", "b"])?;
    let plan = "deletes for good the 2 ready and 0 delayed messages in \"jobs\"";
    assert_eq!(asks_first(&site, "purge jobs", plan), "Purged 2 messages.\n");
    site.server.fill(&["c"])?;
    assert_eq!(site.json("purge jobs --yes"), json!({ "purged": 1 }));
    assert!(site.server.drain("jobs")?.is_empty());
    Ok(())
}

#[test]
fn redrive_asks_first_and_takes_the_name_of_either_queue() -> Result<()> {
    let site = Site::start();
    let client = block_on(site.server.client())?;
    block_on(bury(&client, "mail", &["m"]))?;
    block_on(bury(&client, "jobs", &["a", "b", "c"]))?;
    let last = &site.json("peek dead")[3]["id"];
    assert_eq!(site.json(&format!("redrive dead --yes --id {last}"))["moved"], 1);
    assert_eq!(site.json("redrive dead --yes --reason expired")["moved"], 0);

    let plan = "from \"dead\" back to \"jobs\"";
    assert_eq!(asks_first(&site, "redrive jobs", plan), "Moved 2 messages back.\n");
    assert_eq!(site.server.drain("jobs")?, ["c", "a", "b"]);
    assert_eq!(site.server.drain("dead")?, ["m"]);
    Ok(())
}

#[test]
fn release_asks_first_and_consumers_shows_who_holds_what() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["a", "b", "c"])?;
    let _stuck = block_on(async {
        let client = fairlane::connect(site.server.url()).name("stuck");
        let jobs = client.await?.queue("jobs").existing().await?;
        let mut consumer = jobs.consumer().prefetch(2).start().await?;
        anyhow::Ok((consumer.try_next().await?, consumer.try_next().await?, consumer))
    })?;
    let table = site.says("consumers");
    assert!(["at prefetch", "2/2", "stuck"].iter().all(|it| table.contains(it)), "{table}");
    assert_eq!(site.json("consumers jobs")[0]["unacked"], 2);
    assert_eq!(site.json("peek jobs --unacked")[1]["body"], "b");

    site.run("release jobs other", "").fails_with("has no consumer \"other\"");
    let plan = "This takes back 2 messages";
    assert_eq!(asks_first(&site, "release jobs stuck", plan), "Released 2 messages.\n");
    assert_eq!(site.json("release jobs --all --yes"), json!({ "released": 0 }));
    assert_eq!(site.server.drain("jobs")?, ["a", "b", "c"]);
    Ok(())
}

#[test]
fn names_headers_and_bodies_stay_text_in_the_terminal() -> Result<()> {
    let site = Site::start();
    let _stuck = block_on(async {
        let client = fairlane::connect(site.server.url()).name(AWKWARD).await?;
        let queue = bury(&client, AWKWARD, &[AWKWARD]).await?;
        queue.publish_all([AWKWARD; 2]).await?;
        let mut consumer = queue.consumer().prefetch(1).start().await?;
        anyhow::Ok((consumer.try_next().await?, consumer))
    })?;
    let letter = &site.json("peek dead")[0];
    for text in [&letter["body"], &letter["headers"][AWKWARD], &letter["death"]["queue"]] {
        assert_eq!(text, AWKWARD);
    }
    let named = ["why", "peek", "release", "redrive", "purge", "pause"];
    let named = named.map(|command| format!("{command} {AWKWARD}"));
    let others = ["queues", "consumers", "peek dead", "peek dead --full", "peek dead --json"];
    for line in others.into_iter().chain(named.iter().map(String::as_str)) {
        let ended = site.run(line, "y\n").succeeds();
        let said = ended.out + &ended.err;
        assert!(said.contains("[2J"), "{line:?} shows none of it: {said:?}");
        assert_inert(&said);
    }
    assert_inert(&site.server.stop().err);
    Ok(())
}
