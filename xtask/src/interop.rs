//! `cargo xtask interop`: real clients against real brokers.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xtask::process::run;
use xtask::python;
use xtask::servers::Server;
use xtask::workspace::{Profile, build_fairlane, cargo, root};

use crate::report::Report;

/// Where Debian's `librabbitmq-client-java` puts the client. `CLASSPATH` overrides it.
const DEBIAN_CLASSPATH: &str =
    "/usr/share/java/amqp-client.jar:/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar";

/// Prepares a program that checks the broker at `AMQP_URL`.
type Program = fn() -> Result<Command>;

enum Suite {
    /// Runs unchanged against Fairlane and against RabbitMQ.
    BothBrokers(Program),
    RabbitMq(Program),
    /// Starts its own brokers.
    Standalone(fn() -> Result<()>),
}

const SUITES: &[(&str, Suite)] = &[
    ("conformance", Suite::BothBrokers(|| pytest("conformance"))),
    ("killed-worker", Suite::BothBrokers(|| pytest("interop/python/test_killed_worker.py"))),
    ("celery", Suite::BothBrokers(|| pytest("interop/python/test_celery.py"))),
    ("dramatiq", Suite::BothBrokers(|| pytest("interop/python/test_dramatiq.py"))),
    ("aio-pika", Suite::BothBrokers(|| pytest("interop/python/test_aio_pika.py"))),
    ("amqplib", Suite::BothBrokers(|| npm_test("interop/amqplib"))),
    ("java", Suite::BothBrokers(java)),
    ("lapin", Suite::BothBrokers(lapin)),
    ("client", Suite::RabbitMq(client)),
    ("failover", Suite::Standalone(|| drill("failover", &[]))),
    ("logins", Suite::Standalone(|| drill("logins", &[]))),
    ("dashboard", Suite::Standalone(dashboard)),
];

pub(crate) fn suite_names() -> String {
    SUITES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

/// Runs the suites of these names, or all of them if there is no name.
pub(crate) fn check(names: &[&str]) -> Result<()> {
    let find = |name: &&str| {
        let found = SUITES.iter().find(|(known, _)| known == name);
        found.with_context(|| format!("no suite is called {name:?}; there are {}", suite_names()))
    };
    let suites: Vec<_> = match names {
        [] => SUITES.iter().collect(),
        _ => names.iter().map(find).collect::<Result<_>>()?,
    };

    let fairlane = Server::fairlane(
        &build_fairlane(Profile::Dev)?,
        ["--in-memory", "--http", "off", "--log", "warn"],
    )?;
    let rabbitmq = Server::rabbitmq(&[])?;
    let mut report = Report::default();
    for (name, suite) in suites {
        let mut check_on = |label: &str, broker: &Server, program: &Program| {
            let check = || run(program()?.env("AMQP_URL", broker.url()));
            report.check(&format!("{name} on {label}"), check);
        };
        match suite {
            Suite::BothBrokers(program) => {
                check_on("Fairlane", &fairlane, program);
                check_on("RabbitMQ", &rabbitmq, program);
            }
            Suite::RabbitMq(program) => check_on("RabbitMQ", &rabbitmq, program),
            Suite::Standalone(check) => report.check(name, check),
        }
    }
    report.finish()
}

/// Runs one of the drills in `xtask/drills`.
pub(crate) fn drill(name: &str, arguments: &[&str]) -> Result<()> {
    // The same build makes the drills' own binary.
    let fairlane = build_fairlane(Profile::Dev)?;
    let mut drills = Command::new(fairlane.with_file_name("fairlane-drills"));
    run(drills.arg(name).args(arguments).env("FAIRLANE_BIN", fairlane))
}

fn pytest(path: &str) -> Result<Command> {
    let mut command = python::module()?;
    command.args(["pytest", "--quiet", "--tb=short", path]);
    Ok(command)
}

fn npm_test(folder: &str) -> Result<Command> {
    let npm = |task| {
        let mut command = Command::new("npm");
        command.current_dir(root().join(folder)).arg(task);
        command
    };
    run(&mut npm("ci"))?;
    Ok(npm("test"))
}

fn java() -> Result<Command> {
    let mut command = Command::new("java");
    command.env("CLASSPATH", std::env::var_os("CLASSPATH").unwrap_or(DEBIAN_CLASSPATH.into()));
    command.arg(root().join("interop/java/Interop.java"));
    Ok(command)
}

fn lapin() -> Result<Command> {
    let mut command = cargo();
    command.args(["test", "--locked", "--manifest-path", "interop/lapin/Cargo.toml"]);
    Ok(command)
}

/// The Rust client's own suite, whose RabbitMQ half is ignored in a plain `cargo test`.
fn client() -> Result<Command> {
    let tests = || {
        let mut command = cargo();
        command.args(["test", "--workspace", "--test", "client", "--", "--ignored", "rabbitmq::"]);
        command
    };
    // A filter that matches nothing would pass.
    let listing = tests().arg("--list").stderr(Stdio::inherit()).output()?.stdout;
    ensure!(String::from_utf8(listing)?.contains("rabbitmq::"), "found no test for RabbitMQ");
    Ok(tests())
}

fn dashboard() -> Result<()> {
    run(npm_test("interop/dashboard")?.env("FAIRLANE_BIN", build_fairlane(Profile::Dev)?))
}
