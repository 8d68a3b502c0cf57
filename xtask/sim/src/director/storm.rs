//! The faults.

use std::time::Duration;

use anyhow::Result;

use super::Director;
use crate::scenario::Draw;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    CutLink,
    StallLink,
    SlowLink,
    HealLinks,
    Crash,
    Restart,
    HaltDisk,
    FailWrite,
    FailSync,
    FillDisk,
}

impl Director {
    /// Each run has its own few kinds of fault, which reaches deeper than all of them at once.
    pub(super) fn storm(&mut self) -> Result<()> {
        use Fault::*;
        let all =
            [CutLink, StallLink, SlowLink, Crash, Restart, HaltDisk, FailWrite, FailSync, FillDisk];
        let mut faults: Vec<_> = all.into_iter().filter(|_| self.rng.one_in(3)).collect();
        faults.push(HealLinks);
        let (end, pace) =
            (self.runtime.elapsed() + self.world.scenario.storm, self.rng.u64(50..900));
        while self.runtime.elapsed() < end {
            self.runtime.advance(Duration::from_micros(self.rng.u64(..pace * 1000)));
            self.revive_if_failed()?;
            let fault = self.rng.pick(&faults);
            self.cause(fault)?;
        }
        Ok(())
    }

    fn cause(&mut self, fault: Fault) -> Result<()> {
        let mut links = self.world.links.lock().clone();
        links.retain(|link| !link.is_gone());
        let link = self.rng.choice(&links);
        let one_way = link.map(|link| self.rng.pick(&[link.to_broker(), link.to_client()]));
        let what = match fault {
            Fault::Crash => return self.crash(),
            Fault::Restart => return self.restart(),
            Fault::HaltDisk | Fault::FailWrite | Fault::FailSync => self.plan_disk_fault(fault),
            Fault::FillDisk => {
                let room = self.rng.u64(..2 * self.world.scenario.segment_size);
                // Nobody takes the space that the journal gives up in order to free more.
                let capacity = (self.disk.used() + room).saturating_sub(200);
                self.limit_disk(self.capacity.unwrap_or(0).max(capacity));
                "fault: disk filled"
            }
            Fault::CutLink => {
                link.inspect(|link| link.cut());
                "fault: link cut"
            }
            Fault::StallLink => {
                one_way.inspect(|link| link.stall());
                "fault: link stalled"
            }
            Fault::SlowLink => {
                one_way.inspect(|link| link.delay(self.rng.millis(0..200)));
                "fault: link slowed"
            }
            Fault::HealLinks => {
                links.iter().for_each(|link| link.resume());
                "links healed"
            }
        };
        self.note(what, &());
        Ok(())
    }

    pub(super) fn plan_disk_fault(&mut self, fault: Fault) -> &'static str {
        let after = self.rng.u32(..25);
        self.disk_fault_planned = true;
        self.troubled_since.get_or_insert(self.runtime.elapsed());
        match fault {
            Fault::FailWrite => self.disk.fail_write_after(after),
            Fault::FailSync => self.disk.fail_sync_after(after / 2),
            _ => self.disk.halt_after(after),
        }
        "fault: disk set to fail"
    }

    pub(super) fn limit_disk(&mut self, capacity: u64) {
        self.capacity = Some(capacity);
        self.disk.set_capacity(self.capacity);
        self.troubled_since.get_or_insert(self.runtime.elapsed());
    }
}
