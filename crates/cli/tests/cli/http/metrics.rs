//! `/metrics`.

use anyhow::{Context, Result};
use futures::executor::block_on;

use super::{AWKWARD, Site, assert_inert, bury};

#[test]
fn they_tell_depth_age_time_to_ack_and_each_discard_by_reason() -> Result<()> {
    let site = Site::start();
    block_on(async {
        let jobs = site.server.client().await?.queue("jobs").max_length(4).declare().await?;
        jobs.publish_all(["dropped", "done", "bad", "a", "b"]).await?;
        jobs.get().await?.context("it was confirmed")?.ack().await?;
        jobs.get().await?.context("it was confirmed")?.reject().await?;
        anyhow::Ok(jobs.counts().await?)
    })?;
    let page = site.ask("GET /metrics", &[]).body.replace(r#"vhost="/",queue="jobs""#, "Q");
    for sample in [
        "ready_messages{Q} 2\n",
        "oldest_message_age_seconds{Q} ",
        "published_total{Q} 5\n",
        "exits_total{Q,exit=\"acked\"} 1\n",
        "exits_total{Q,exit=\"discarded\",reason=\"maxlen\"} 1\n",
        "exits_total{Q,exit=\"discarded\",reason=\"rejected\"} 1\n",
        "stuck{Q,cause=\"no_consumer\"} 1\n",
        "ack_seconds_bucket{Q,le=\"+Inf\"} 1\n",
        "ack_seconds_count{Q} 1\n",
    ] {
        assert!(page.contains(&format!("\nfairlane_queue_{sample}")), "no {sample} in {page}");
    }
    Ok(())
}

#[test]
fn a_name_stays_inside_its_label() -> Result<()> {
    let site = Site::start();
    block_on(async { bury(&site.server.client().await?, AWKWARD, &[]).await })?;
    let page = site.ask("GET /metrics", &[]).body;
    let label = r#"queue="\\u{1b}[2J\\u{9b}\\u{202e}<b>\"}\\"} 0"#;
    assert!(page.contains(label), "{page}");
    assert_inert(&page);
    Ok(())
}
