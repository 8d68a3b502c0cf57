//! Who may ask, from where, and how much.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::executor::block_on;
use serde_json::Value;

use super::{Site, bury};
use crate::{folder::Folder, process::Process};

const PEEK: &str = "GET /api/peek?queue=jobs";
const PURGE: &str = "POST /api/purge?queue=jobs";

fn login(user: &str, password: &str) -> String {
    format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// `admin` may do anything, and `reader` only read `dead`. Both queues hold a message.
fn site_with_users() -> Result<Site> {
    let folder = Folder::new();
    folder.run("user add admin", "secret").succeeds();
    folder.run("user add reader --configure ^$ --write ^$ --read ^dead$", "secret").succeeds();
    folder.run("user add other --virtual-host billing", "secret").succeeds();
    let site = Site::start_in(folder, "--config fairlane.toml");
    block_on(async {
        let client = fairlane::connect(site.server.url()).login("admin", "secret").await?;
        anyhow::Ok(bury(&client, "jobs", &["bad"]).await?.publish("job").await?)
    })?;
    Ok(site)
}

#[test]
fn with_users_all_but_health_needs_a_login() -> Result<()> {
    let site = site_with_users()?;
    let wrong = [login("admin", "wrong"), login("guest", "guest"), "Authorization: Basic ?".into()];
    for request in ["GET /", "GET /metrics", "GET /api/queues", PEEK, PURGE] {
        let answer = site.ask(request, &[]);
        assert!(answer.status == 401 && answer.head.contains("Basic realm"), "{answer:?}");
    }
    for header in &wrong {
        assert_eq!(site.ask(PURGE, &[header]).status, 401);
    }
    assert_eq!(
        site.ask("GET /health", &[]).body,
        "{\"publishers_blocked\":null,\"status\":\"ok\"}\n"
    );

    site.run("peek jobs", "").fails_with("see --user");
    let mut peek = site.folder.command(&format!("peek jobs --user admin --http {}", site.address));
    let ended = Process::start(peek.env("FAIRLANE_PASSWORD", "secret"), "").wait().succeeds();
    assert!(ended.out.ends_with("job\n"), "{ended:?}");
    Ok(())
}

#[test]
fn a_user_sees_and_changes_only_what_its_permissions_allow() -> Result<()> {
    let site = site_with_users()?;
    let reader = |request: &str| site.ask(request, &[&login("reader", "secret")]);
    for operation in ["queue", "why", "consumers", "peek"] {
        assert_eq!(reader(&format!("GET /api/{operation}?queue=jobs")).status, 403);
        assert_eq!(reader(&format!("GET /api/{operation}?queue=dead")).status, 200);
    }
    for change in [
        "purge?queue=jobs",
        "redrive?queue=jobs",
        "pause?queue=dead",
        "resume?queue=dead",
        "release?queue=dead&consumer=1",
    ] {
        assert_eq!(reader(&format!("POST /api/{change}")).status, 403, "{change}");
    }
    let report = reader("POST /api/redrive?queue=dead").body;
    assert!(report.contains("\"moved\":0") && report.contains("\"forbidden\":1"), "{report}");
    for listing in ["GET /api/queues", "GET /metrics"].map(reader) {
        assert!(listing.body.contains("\"dead\"") && !listing.body.contains("jobs"), "{listing:?}");
    }

    let other = |request: &str| site.ask(request, &[&login("other", "secret")]);
    assert_eq!(other(&format!("{PEEK}&vhost=/")).status, 403);
    let overview: Value = serde_json::from_str(&other("GET /api/queues").body)?;
    assert!(overview["virtual_host"] == "billing" && overview["matching"] == 0, "{overview}");
    assert!(!other("GET /metrics").body.contains("vhost=\"/\""));
    Ok(())
}

#[test]
fn another_site_can_neither_read_nor_change_anything() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["job"])?;
    for (header, status) in [
        ("Sec-Fetch-Site: cross-site", 403),
        ("Sec-Fetch-Site: same-site", 403),
        ("Origin: http://other.test", 403),
        ("Origin: http://127.0.0.1:1", 403),
        ("Origin: null", 403),
        ("Host: rebound.test", 421),
        ("Host: localhost.rebound.test", 421),
        ("Host: 127.0.0.1.rebound.test", 421),
    ] {
        for request in ["GET /metrics", PEEK, PURGE] {
            assert_eq!(site.ask(request, &[header]).status, status, "{request} with {header}");
        }
    }
    assert_eq!(site.ask("GET /api/purge?queue=jobs", &[]).status, 405);
    assert_eq!(site.server.drain("jobs")?, ["job"]);

    let own = format!("Origin: http://{}", site.address);
    for header in [&own, "Sec-Fetch-Site: same-origin", "Host: localhost", "Host: [::1]:80"] {
        assert_eq!(site.ask(PURGE, &[header]).status, 200, "{header}");
    }
    let link = ["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"];
    assert_eq!(site.ask(PEEK, &link).status, 403);
    let page = site.ask("GET /", &link);
    assert_eq!(page.status, 200);
    for rule in ["default-src 'none'", "frame-ancestors 'none'", "nosniff"] {
        assert!(page.head.contains(rule), "{}", page.head);
    }
    Ok(())
}

#[test]
fn a_request_that_is_too_large_or_mistaken_is_refused_and_changes_nothing() -> Result<()> {
    let site = Site::start();
    site.server.fill(&["job"])?;
    for body in ["Content-Length: 1000000000000", "Transfer-Encoding: chunked"] {
        assert_eq!(site.ask(PURGE, &[body]).status, 400, "it must not wait for the body");
    }
    assert_eq!(site.ask(PURGE, &[&format!("Padding: {}", "x".repeat(200 << 10))]).status, 431);
    for (request, status, reason) in [
        ("POST /api/purge?queue=jobs&limit=0", 400, "unknown field `limit`"),
        ("POST /api/purge", 400, "missing field `queue`"),
        ("POST /api/redrive?queue=jobs&ids=", 400, "ids are numbers"),
        ("POST /api/redrive?queue=jobs&reason=bad", 400, "one of rejected, expired"),
        ("GET /api/peek?queue=jobs&limit=1001", 400, "at most 1000"),
        ("GET /api/queues?limit=100001", 400, "at most 100000"),
        (&format!("GET /api/why?queue={}", "x".repeat(256)), 400, "255"),
        ("GET /../Cargo.toml", 404, "no such page"),
    ] {
        let answer = site.ask(request, &[]);
        assert!(answer.status == status && answer.body.contains(reason), "{request}: {answer:?}");
    }
    assert_eq!(site.ask(&format!("{PEEK}&offset={}", usize::MAX), &[]).body, "[]\n");
    assert_eq!(site.server.drain("jobs")?, ["job"]);
    Ok(())
}
