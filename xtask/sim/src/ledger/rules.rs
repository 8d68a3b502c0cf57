//! What must hold whenever a message is delivered.

use std::time::Duration;

use fairlane_core::{
    Message,
    protocol::{Verdict, arguments::DELIVERY_COUNT},
};

use super::{
    CopyId, Gone, JobId, Ledger,
    events::Delivery,
    wire::{ChannelId, Hold},
};
use crate::scenario::{Length, Order, QueueId, Role};

/// Stored times are whole microseconds.
const ROUNDING: Duration = Duration::from_micros(10);

/// The name of a rule, and how it was broken.
type Checked = Result<(), (&'static str, String)>;

fn require(holds: bool, rule: &'static str, how: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err((rule, how())) }
}

impl Ledger {
    pub(super) fn judge_delivery(&mut self, channel: ChannelId, id: CopyId, it: Delivery<'_>) {
        let (now, spec) = (self.now(), self.scenario.queues[id.1].clone());
        let attempts = it.message.header(DELIVERY_COUNT).and_then(|count| count.as_i64());
        let hold = Hold {
            copy: id,
            consumer: it.consumer,
            seen_at: now,
            deadline: spec.timeout.map_or(Duration::MAX, |timeout| now + timeout),
            attempts: spec.delivery_limit.map(|_| attempts.unwrap_or(0)),
        };
        let state = self.channel(channel).expect("only open channels are judged");
        let auto_ack = hold.consumer.as_ref().is_some_and(|tag| state.subscriptions[tag].auto_ack);
        self.doubt_if_overdue(id);
        let checked = match spec.role {
            _ if self.copy(id).republished => Ok(()),
            Role::DeadLetters(home) => {
                self.doubt_if_overdue((id.0, home));
                self.check_alone(id, it.redelivered).and(self.check_death(id.0, home, it.message))
            }
            Role::Work | Role::Results => (self.check_alone(id, it.redelivered))
                .and(self.check_time(id))
                .and(self.check_attempts(&hold))
                .and(self.check_key_concurrency(id, auto_ack))
                .and(self.check_order(id, it.redelivered, auto_ack)),
        };
        let checked = checked.and(self.check_single_active(channel, &hold));
        if let Err((rule, how)) = checked.and(self.check_prefetch(channel, &hold)) {
            self.broken(rule, id, &how);
        }

        let copy = self.copy(id);
        (copy.seen, copy.certain.attempts) = (true, None);
        if auto_ack {
            (copy.acked, copy.gone) = (true, Some(Gone::Since(now)));
        } else if let Some(state) = self.channel(channel) {
            state.holds.insert(it.tag, hold);
        }
    }

    pub(super) fn judge_settlement(&mut self, hold: &Hold, verdict: &Verdict) {
        let (now, workers_lost) = (self.now(), self.workers_lost);
        let backoff = self.scenario.queues[hold.copy.1].backoff.unwrap_or_default();
        let (what, gone, wait) = match *verdict {
            Verdict::Ack => ("acks", Some(Gone::Since(now)), None),
            Verdict::Reject | Verdict::RejectBecause(_) => ("rejections", Some(Gone::Dying), None),
            Verdict::Fail | Verdict::Return => ("retries", None, Some(backoff)),
            Verdict::RetryAfter(wait) => ("retries", None, Some(wait)),
            Verdict::Release => ("jobs given back", None, None),
        };
        self.note(what, format_args!("job {}", hold.copy.0));
        let copy = self.copy(hold.copy);
        copy.acked |= *verdict == Verdict::Ack;
        copy.rejected |= gone == Some(Gone::Dying);
        copy.releases += u32::from(*verdict == Verdict::Release);
        if now < hold.deadline {
            copy.gone = gone;
            copy.certain.failures += u32::from(wait.is_some());
            copy.certain.not_before = now + wait.unwrap_or_default();
            let attempts = hold.attempts.map(|count| count + i64::from(wait.is_some()));
            copy.certain.attempts = attempts.map(|count| (count, workers_lost));
        } else {
            self.note("late settlements", format_args!("job {}", hold.copy.0));
        }
        self.check_starts(hold.copy);
    }

    /// The deliveries that are certain to be with their workers.
    fn holds(&self) -> impl Iterator<Item = &Hold> {
        let (now, channels) =
            (self.now(), self.connections.values().flat_map(|it| it.channels.values()));
        channels.flat_map(|channel| channel.holds.values()).filter(move |hold| now < hold.deadline)
    }

    pub(super) fn check_nothing_is_held(&mut self) {
        let mut channels = self.connections.values().flat_map(|it| it.channels.values());
        if let Some(copy) = channels.find_map(|it| Some(it.holds.values().next()?.copy)) {
            self.broken("progress", copy, "is never settled");
        }
    }

    fn check_alone(&mut self, id: CopyId, redelivered: bool) -> Checked {
        let is_free = self.holds().all(|hold| hold.copy != id);
        let copy = self.copy(id);
        require(is_free, "duplicate", || "was delivered while a worker held it".into())?;
        require(copy.gone.is_none(), "duplicate", || "was delivered after it had left".into())?;
        require(redelivered || !copy.seen, "redelivered", || "came again without the mark".into())
    }

    /// A dead letter has a cause, and has left its own queue.
    fn check_death(&mut self, job: JobId, home: QueueId, message: &Message) -> Checked {
        self.note("dead letters delivered", format_args!("job {job}"));
        let (now, spec, id) = (self.now(), self.scenario.queues[home].clone(), (job, home));
        let expiry = self.expiry(id, self.accounts[job].arrival.map(|arrival| arrival.at));
        let is_free = self.holds().all(|hold| hold.copy != id);
        let (workers_lost, copy) = (self.workers_lost, self.copy(id));
        let reason = message.header("x-first-death-reason");
        let reason = reason.as_ref().and_then(|reason| reason.as_str()).unwrap_or_default();
        let has_cause = match reason {
            "rejected" => copy.rejected,
            "expired" => expiry.is_some_and(|expiry| expiry <= now + ROUNDING),
            "maxlen" => matches!(spec.length, Some(Length::DropHead(_))),
            "timeout" => spec.timeout.is_some() && spec.timeout_dead_letters,
            "delivery_limit" => spec.delivery_limit.is_some_and(|limit| {
                copy.deliveries - copy.releases + workers_lost > limit || spec.timeout.is_some()
            }),
            _ => false,
        };
        require(has_cause, "dead letter", || format!("died of {reason:?} without cause"))?;
        let was_acked = copy.gone.is_some_and(|gone| gone != Gone::Dying) && !copy.died;
        require(is_free && !was_acked, "dead letter", || "was also left in its own queue".into())?;
        copy.died = true;
        copy.gone = copy.gone.filter(|gone| *gone != Gone::Dying).or(Some(Gone::Since(now)));
        Ok(())
    }

    /// When a job would expire if it had been enqueued at `enqueued`.
    fn expiry(&self, (job, queue): CopyId, enqueued: Option<Duration>) -> Option<Duration> {
        let job = &self.accounts[job].job;
        let ttl = job.ttl.into_iter().chain(self.scenario.queues[queue].ttl).min()?;
        Some(enqueued? + job.delay.unwrap_or_default() + ttl)
    }

    fn check_time(&mut self, id @ (job, queue): CopyId) -> Checked {
        let (now, account) = (self.now(), &self.accounts[job]);
        let arrival = account.arrival.filter(|_| account.job.queues.contains(&queue));
        let arrival = arrival.ok_or(("routing", "was never published to it".to_owned()))?;
        let due = arrival.at + account.job.delay.unwrap_or_default();
        require(due <= now + ROUNDING, "delay", || format!("came {:?} early", due - now))?;
        let expiry = self.expiry(id, account.confirmed_at).unwrap_or(now);
        require(now <= expiry + ROUNDING, "ttl", || format!("came {:?} late", now - expiry))?;
        let retry = self.copy(id).certain.not_before;
        require(retry <= now + ROUNDING, "backoff", || format!("came back {:?} early", retry - now))
    }

    fn check_attempts(&mut self, hold: &Hold) -> Checked {
        let limit = self.scenario.queues[hold.copy.1].delivery_limit.unwrap_or(u32::MAX);
        let certain = self.copy(hold.copy).certain;
        let failures = certain.failures;
        require(failures <= limit, "delivery limit", || format!("came after {failures} failures"))?;
        let expected = certain.attempts.filter(|(_, lost)| *lost == self.workers_lost);
        let (expected, counted) = (expected.map(|(count, _)| count), hold.attempts);
        require(expected.is_none() || expected == counted, "attempts", || {
            format!("counts {counted:?} failed attempts, and has had {expected:?}")
        })
    }

    fn check_prefetch(&mut self, id: ChannelId, new: &Hold) -> Checked {
        let now = self.now();
        let (Some(channel), Some(consumer)) = (self.channel(id), &new.consumer) else {
            return Ok(());
        };
        let subscription = channel.subscriptions[consumer];
        let holders = channel.holds.values().filter(|hold| now < hold.deadline);
        let holders = holders.filter_map(|hold| hold.consumer.as_ref());
        let has_room =
            |held: usize, limit: u16| subscription.auto_ack || limit == 0 || held < limit.into();
        let own = holders.clone().filter(|holder| *holder == consumer).count();
        require(has_room(own, subscription.prefetch), "prefetch", || {
            format!("went to a consumer that held {own}")
        })?;
        let all = holders.count();
        require(has_room(all, channel.global_prefetch), "prefetch", || {
            format!("went to a channel that held {all}")
        })
    }

    fn check_single_active(&mut self, id: ChannelId, hold: &Hold) -> Checked {
        let (queue, channel) = (hold.copy.1, self.channel(id));
        let subscription = channel.zip(hold.consumer.as_ref());
        let subscription = subscription.and_then(|(it, tag)| it.subscriptions.get_mut(tag));
        subscription.into_iter().for_each(|it| it.served_by = Some(queue));
        let channels = self.connections.values().flat_map(|it| it.channels.values());
        let served = channels.flat_map(|it| it.subscriptions.values());
        let active = served.filter(|it| it.served_by == Some(queue) && !it.cancelled);
        let is_alone = !self.scenario.queues[queue].single_active || active.count() <= 1;
        require(is_alone, "single active", || "went to a second consumer".into())
    }

    fn check_key_concurrency(&self, id @ (job, queue): CopyId, auto_ack: bool) -> Checked {
        let (Order::Keyed(Some(limit)), key @ Some(_)) =
            (self.scenario.queues[queue].order, self.accounts[job].job.key)
        else {
            return Ok(());
        };
        // An auto-ack frees its key at once, and the next job may be seen first on another link.
        let held = self.holds().filter(|hold| !auto_ack || hold.seen_at < self.now());
        let held = held.map(|hold| hold.copy);
        let is_rival =
            |it: &CopyId| *it != id && it.1 == queue && self.accounts[it.0].job.key == key;
        let rivals: Vec<_> = held.filter(is_rival).map(|(job, _)| job).collect();
        require(rivals.len() < limit as usize, "key", || {
            format!("ran beside jobs {rivals:?} of its key")
        })
    }

    /// A job has its first delivery before later ones from its channel, unless they have another
    /// key or a higher priority. With a key concurrency of 1, that goes for all its deliveries.
    fn check_order(
        &mut self,
        id @ (job, queue): CopyId,

        redelivered: bool,
        auto_ack: bool,
    ) -> Checked {
        let (now, order) = (self.now(), self.scenario.queues[queue].order);
        let place = |job: JobId| {
            let account = &self.accounts[job];
            let arrival = account.arrival.filter(|_| account.job.delay.is_none())?;
            let (key, priority) = match order {
                Order::FirstIn => (None, 0),
                Order::Priority => (None, account.job.priority),
                Order::Keyed(_) => (account.job.key, 0),
            };
            Some(((arrival.channel, key), arrival.number, priority))
        };
        let Some((line, number, priority)) = place(job) else { return Ok(()) };
        let is_strict = order == Order::Keyed(Some(1)) && line.1.is_some();
        // Deliveries of one instant on different links are seen in any order.
        let overtaker = self.ordered.iter().find(|&&((other, from), at, was_first)| {
            let binds = match is_strict {
                true => !auto_ack || at < now,
                false => was_first && !redelivered && at < now,
            };
            let is_behind = |it: (_, usize, u8)| it.0 == line && it.1 > number && it.2 <= priority;
            binds && from == queue && place(other).is_some_and(is_behind)
        });
        let overtaker = overtaker.map(|((other, _), ..)| *other);
        self.ordered.push((id, now, !redelivered));
        overtaker.map_or(Ok(()), |other| Err(("order", format!("was overtaken by job {other}"))))
    }
}
