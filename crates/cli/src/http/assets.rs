//! The dashboard's files, which are built into the binary as they are.

use super::reply::{self, Response};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";

macro_rules! files {
    ($($name:literal: $content_type:expr,)*) => {
        &[$(($name, $content_type, include_str!(concat!("dashboard/", $name))),)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "index.html": "text/html; charset=utf-8",
    "base.css": STYLE,
    "page.css": STYLE,
    "icon.svg": "image/svg+xml",
    "actions.js": SCRIPT,
    "api.js": SCRIPT,
    "app.js": SCRIPT,
    "charts.js": SCRIPT,
    "detail.js": SCRIPT,
    "dom.js": SCRIPT,
    "format.js": SCRIPT,
    "history.js": SCRIPT,
    "list.js": SCRIPT,
    "messages.js": SCRIPT,
    "pager.js": SCRIPT,
    "route.js": SCRIPT,
    "summary.js": SCRIPT,
    "workers.js": SCRIPT,
};

pub(super) fn find(path: &str) -> Option<Response> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (_, content_type, content) = FILES.iter().find(|(name, ..)| *name == wanted)?;
    Some(reply::whole(content_type, *content))
}
