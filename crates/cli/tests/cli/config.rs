//! The config file.

use std::fs;

use anyhow::{Context, Result};
use fairlane::protocol::ReplyCode;
use futures::executor::block_on;

use crate::folder::{Folder, SERVE, Server};

const RULES: &str = r#"
[[queue_rules]]
pattern = '^jobs$'
arguments = { x-max-length = 1, x-dead-letter-exchange = "", x-dead-letter-routing-key = "dead" }
"#;

fn serve(folder: &Folder, config: &str) -> Server {
    folder.write("f.toml", config);
    folder.serve("--in-memory --config f.toml")
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let folder = Folder::new();
    let rule = "[[queue_rules]]\npattern = 'a'\n[queue_rules.arguments]\n";
    for (config, line, problem) in [
        ("\nlisten = 1", 2, "unknown key `listen`"),
        ("\u{feff}[limits]\r\n\r\nmemory = 1\r\n", 3, "unknown key `memory`"),
        ("threads = 0", 1, "expected a whole number from 1 to 256"),
        ("\n\nheartbeat = 60", 3, "expected whole seconds with their unit"),
        ("[limits]\nqueues = 1\nmessage_size = 'big'", 3, "expected a size"),
        ("[[listeners]]\naddress = '5672'", 2, "expected an IP address and a port"),
        ("\n[[listeners]]", 2, "missing key `address`"),
        ("in_memory = true\ndata_dir = 'a'", 2, "set data_dir or in_memory, not both"),
        ("[[queue_rules]]\npattern = '('\narguments = {}", 2, "expected a regular expression"),
        (&format!("{rule}x-expires = 1\nx-max-length = -1"), 5, "invalid arg 'x-max-length'"),
        (&format!("{rule}x-max-lenght = 1"), 4, "invalid arg 'x-max-lenght'"),
        ("[users.a]\npassword_hash = 'hunter2'", 2, "expected an Argon2 hash"),
        ("[users.a]\npassword = 'hunter2'", 2, "unknown key `password`"),
        ("[users]\na = 'hunter2'", 2, "expected a table with a password_hash"),
        ("[users.a]\npassword_hash = hunter2", 2, ""),
    ] {
        folder.write("f.toml", config);
        let ended = folder.run(&format!("{SERVE} --config f.toml"), "");
        let ended = ended.fails_with(&format!("f.toml, line {line}: {problem}"));
        assert!(!ended.err.contains("hunter2"), "{ended:?}");
    }
    folder.run(&format!("{SERVE} --config none.toml"), "").fails_with("cannot read \"none.toml\"");
}

#[test]
fn rules_give_arguments_to_the_queues_that_they_match() -> Result<()> {
    let saved_on_windows = format!("\u{feff}{}", RULES.replace('\n', "\r\n"));
    for config in [RULES, &saved_on_windows] {
        let server = serve(&Folder::new(), config);
        block_on(async {
            let client = server.client().await?;
            client.queue("dead").declare().await?.publish("unlimited").await
        })?;
        server.fill(&["1", "2", "3"])?;
        assert_eq!(server.drain("jobs")?, ["3"]);
        assert_eq!(server.drain("dead")?, ["unlimited", "1", "2"]);
    }
    Ok(())
}

#[test]
fn a_clients_own_argument_wins_over_a_rule() -> Result<()> {
    let server = serve(&Folder::new(), RULES);
    block_on(async {
        let jobs = server.client().await?.queue("jobs").max_length(2).declare().await?;
        jobs.publish_all(["1", "2", "3"]).await
    })?;
    assert_eq!(server.drain("jobs")?, ["2", "3"]);
    Ok(())
}

#[test]
fn limits_hold() -> Result<()> {
    let server = serve(&Folder::new(), "[limits]\nmessage_size = '1 KiB'\nqueues = 1");
    server.fill(&[&"x".repeat(1024)])?;
    let too_large = server.fill(&[&"x".repeat(1025)]).expect_err("it is over the limit");
    assert!(format!("{too_large:#}").contains("max size 1024"), "{too_large:#}");
    let second = block_on(async { server.client().await?.queue("second").declare().await });
    assert_eq!(second.err().and_then(|it| it.code()), Some(ReplyCode::PRECONDITION_FAILED));
    Ok(())
}

#[test]
fn virtual_hosts_keep_their_queues_apart() -> Result<()> {
    let server = serve(&Folder::new(), "virtual_hosts = ['billing']");
    server.fill(&["job"])?;
    let refusal = |host| {
        let client = fairlane::connect(server.url()).virtual_host(host);
        block_on(async { client.await?.queue("jobs").existing().await }).err()?.code()
    };
    assert_eq!(refusal("/"), None);
    assert_eq!(refusal("billing"), Some(ReplyCode::NOT_FOUND));
    assert_eq!(refusal("shipping"), Some(ReplyCode::NOT_ALLOWED));
    Ok(())
}

#[test]
fn listens_with_tls_and_takes_paths_from_beside_the_file() -> Result<()> {
    let folder = Folder::new();
    fs::create_dir(folder.path("etc"))?;
    let config = r#"
        http = "off"
        data_dir = "data"
        [[listeners]]
        address = "127.0.0.1:0"
        tls = { certificate = "cert.pem", key = "key.pem" }
        [[listeners]]
        address = "127.0.0.1:0""#;
    folder.write("etc/f.toml", config);
    folder.run("serve --config etc/f.toml", "").fails_with("etc/f.toml, line 6: ");

    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
    folder.write("etc/cert.pem", made.cert.pem());
    folder.write("etc/key.pem", made.signing_key.serialize_pem());
    let mut server = Server::start(&mut folder.command("serve --config etc/f.toml"));
    let line = server.process.out.line().context("it has a second listener")?;
    let url = line.strip_prefix("listening on ").context("it names that one too")?;
    assert!(url.starts_with("amqps://"), "{url}");

    folder.run(&format!("publish jobs untrusted --url {url}"), "").fails_with("certificate");
    folder.run(&format!("publish jobs private --url {url}?cacertfile=etc/cert.pem"), "").succeeds();
    assert_eq!(server.drain("jobs")?, ["private"]);
    assert!(folder.path("etc/data").is_dir());
    Ok(())
}

#[test]
fn the_manuals_sample_loads() -> Result<()> {
    let manual = fs::read_to_string("../../docs/server.md")?;
    let sample = manual.split("```").find_map(|block| block.strip_prefix("toml"));
    serve(&Folder::new(), sample.context("the manual has a sample")?).stop();
    Ok(())
}
