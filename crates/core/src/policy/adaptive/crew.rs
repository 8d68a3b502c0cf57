//! All of a queue's consumers, with totals that stay current so that nothing scans them.

use std::collections::{BTreeSet, VecDeque};

use super::member::{Member, Rivals, Work, seconds};
use crate::{
    Time,
    policy::{
        consumer_map::{ConsumerId, ConsumerMap},
        context::Context,
        contract::Change,
    },
};

/// The most consumers that one step looks at.
pub(super) const SAMPLE: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Crew {
    members: ConsumerMap<Member>,
    size: usize,
    total: Work,
    alarms: BTreeSet<(Time, ConsumerId)>,
    /// Those that were passed over for faster ones. Some may have been used since.
    bench: VecDeque<ConsumerId>,
    /// Those that may have jobs to give back.
    buffering: VecDeque<ConsumerId>,
    /// The one that may be sent more while nobody has acked.
    scout: Option<ConsumerId>,
    /// The batch that one of them was last seen to wait for.
    batch: u32,
}

impl Crew {
    pub(super) fn update(&mut self, id: ConsumerId, change: Change, cx: &mut Context<'_>) {
        let now = cx.now();
        // One that does not ack cannot be measured, and needs no window.
        if change == Change::Joined && !cx.consumer(id).auto_ack {
            self.members.insert(id, Member::new(now));
            self.size += 1;
        }
        let Some(member) = self.members.get_mut(id) else { return };
        member.state = cx.consumer(id);
        match change {
            Change::Left => return self.remove(id),
            Change::Sent => member.sent(now),
            Change::Settled { sent_at, worked } => member.settled(sent_at, worked, now),
            Change::Paused | Change::Resumed => member.paused = change == Change::Paused,
            _ => {}
        }
        if member.awaited_batch > 1 {
            self.batch = member.awaited_batch;
        }
        if member.is_buffering() && !std::mem::replace(&mut member.listed_as_buffering, true) {
            self.buffering.push_back(id);
        }
        let (is_idle, patience) = (member.is_idle(), member.patience());
        self.recount(id, now);
        match change {
            Change::Joined | Change::Resumed | Change::Settled { worked: true, .. } if is_idle => {
                self.reclaim(cx)
            }
            // Others must not go on counting on it if it hangs.
            Change::Paused => self.set_alarm(id, now + seconds(patience), cx),
            _ => {}
        }
    }

    fn remove(&mut self, id: ConsumerId) {
        let Some(member) = self.members.remove(id) else { return };
        self.size -= 1;
        self.scout.take_if(|scout| *scout == id);
        self.total =
            if self.size == 0 { Work::default() } else { self.total.plus(member.counted, -1.0) };
        member.alarm.map(|at| self.alarms.remove(&(at, id)));
        for (listed, list) in
            [(member.benched, &mut self.bench), (member.listed_as_buffering, &mut self.buffering)]
        {
            if listed {
                list.retain(|other| *other != id);
            }
        }
    }

    fn recount(&mut self, id: ConsumerId, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        let work = member.work(now);
        self.total =
            self.total.plus(std::mem::replace(&mut member.counted, work), -1.0).plus(work, 1.0);
    }

    /// Whether `id` should get the next job. If not, an alarm is set to think again.
    pub(super) fn admit(&mut self, id: ConsumerId, cx: &mut Context<'_>) -> bool {
        let Some(member) = self.members.get_mut(id).filter(|member| !member.insists) else {
            return true;
        };
        let (now, backlog) = (cx.now(), cx.backlog());
        let mut wait = seconds(member.patience());
        if member.is_short_of_batch(self.batch, now) {
            return true;
        }
        let others = self.total.plus(member.counted, -1.0);
        // The pace of one that acks in batches includes its wait for the first.
        let is_pace_known = others.workers > 0.5 && others.rate > 0.0 && self.batch <= 1;
        let rivals = Rivals {
            share: if self.size > 1 {
                backlog as f64 / (self.size - 1) as f64
            } else {
                f64::INFINITY
            },
            job_time: if is_pace_known { others.workers / others.rate } else { 0.0 },
            need_a_scout: self.total.workers < 0.5 && *self.scout.get_or_insert(id) == id,
        };
        if member.has_room(now, rivals) {
            let Some(others_take) = member.outpaced_by(others, backlog, now) else { return true };
            wait = wait.min(others_take.saturating_mul(2));
            if !std::mem::replace(&mut member.benched, true) {
                self.bench.push_back(id);
            }
        }
        self.set_alarm(id, now + wait.max(seconds(1e-3)), cx);
        false
    }

    /// The consumer that has been on the bench the longest.
    pub(super) fn unbench(&mut self) -> Option<ConsumerId> {
        let id = self.bench.pop_front()?;
        self.members.get_mut(id)?.benched = false;
        Some(id)
    }

    pub(super) fn bench_len(&self) -> usize {
        self.bench.len()
    }

    /// An alarm that is already set stands, so that a busy consumer costs no timer per job.
    fn set_alarm(&mut self, id: ConsumerId, at: Time, cx: &mut Context<'_>) {
        let Some(member) = self.members.get_mut(id) else { return };
        if member.alarm.is_none_or(|set| at.since(cx.now()) < set.since(cx.now()) / 2) {
            member.alarm.replace(at).map(|old| self.alarms.remove(&(old, id)));
            self.alarms.insert((at, id));
            cx.wake_at(at);
        }
    }

    /// The next consumer whose alarm has rung, brought up to date.
    pub(super) fn next_alarm(&mut self, cx: &mut Context<'_>) -> Option<ConsumerId> {
        let &(at, id) = self.alarms.first()?;
        if at > cx.now() {
            cx.wake_at(at);
            return None;
        }
        self.alarms.pop_first();
        let member = self.members.get_mut(id)?;
        member.alarm = None;
        // The others have had twice the time that they should have needed.
        member.insists = member.benched && member.state.unacked == 0 && cx.backlog() > 0;
        self.recount(id, cx.now());
        Some(id)
    }

    /// Asks for unstarted jobs back, if a worker is idle and the queue has nothing for it.
    pub(super) fn reclaim(&mut self, cx: &mut Context<'_>) {
        if cx.backlog() > 0 || self.total.idle < 0.5 {
            return;
        }
        let now = cx.now();
        for _ in 0..self.buffering.len().min(SAMPLE) {
            let Some(id) = self.buffering.pop_front() else { return };
            let Some(member) = self.members.get_mut(id) else { continue };
            member.listed_as_buffering = member.is_buffering();
            if !member.listed_as_buffering {
                continue;
            }
            self.buffering.push_back(id);
            let (surplus, pause) = (member.surplus(now), seconds(member.patience() / 4.0));
            if surplus >= 1.0 && member.next_reclaim.is_none_or(|next| next <= now) {
                // It keeps the part that it would finish in step with the others.
                let (own, others) =
                    (member.rate(now).unwrap_or(0.0), self.total.plus(member.counted, -1.0).rate);
                let part = if others > 0.0 { others / (own + others) } else { 0.5 };
                cx.reclaim(id, (surplus * part).ceil() as u32);
                member.next_reclaim = Some(now + pause);
            }
            self.set_alarm(id, now + pause, cx);
        }
    }
}
