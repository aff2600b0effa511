//! Faults of the network between four hosts. These need root.

use std::thread::sleep;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::rig::hosts::{LAUNCHER, TestHosts};
use crate::support::assert_mentions;
use crate::trial::{STALL_TIMEOUT, Trial};

/// Steps over TCP are slow, but applying a fault on a busy machine may take as long as 200 of them.
fn tcp_trial() -> Trial {
    // No snapshot on the way: a fault that strikes inside HDF5 rightly blames no host.
    Trial::changing("fields = { steps = 120 }", "fields = { at = [0] }").with_steps(700)
}

/// Applies a fault at step 20, and sees the run through. Gives the one incident.
fn survive<T>(options: &str, fault: impl FnOnce(&TestHosts) -> T) -> Option<(Trial, Value)> {
    let (trial, hosts) = (tcp_trial(), TestHosts::new(4)?);
    let mut job = trial.launch_on(&hosts, options);
    trial.await_step(&mut job, 20);
    fault(&hosts);
    let struck = SystemTime::now();
    trial.finishes(job);
    trial.assert_relaunched_in_time(struck);
    assert_eq!(hosts.processes(LAUNCHER), [0; 0]);
    let incident = trial.only_incident();
    Some((trial, incident))
}

fn survive_a_bad_pair<T>(options: &str, fault: impl FnOnce(&TestHosts) -> T) {
    let Some((trial, incident)) = survive(options, fault) else { return };
    assert_eq!((&incident["kind"], &incident["culprit"]), (&json!("stall"), &json!("link")));
    assert_eq!(incident["suspect_hosts"], json!(["node1", "node2"]));
    assert_eq!(incident["suspect_ranks"], json!([1, 2]));
    assert_eq!(trial.last_start()["hosts"], json!(["node0", "node1", "node3"]));
    trial.assert_at_most_one_step_was_lost();
    assert_mentions(
        &trial.run.text("incidents/001/report.txt"),
        &["link between node1 and node2", "rank 3 on node3"],
    );
    assert!(trial.run.path("incidents/001/rank_00003.json").exists());
}

/// Each way of cutting, under each strategy.
macro_rules! cuts {
    ($($strategy:ident),*) => {$(
        mod $strategy {
            const OPTIONS: &str = concat!("--chunk-size 4KiB --transpose ", stringify!($strategy));

            #[test]
            fn a_pair_cut_for_good() {
                super::survive_a_bad_pair(OPTIONS, |hosts| hosts.cut("node1", "node2"));
            }

            #[test]
            fn a_pair_cut_mid_message() {
                super::survive_a_bad_pair(OPTIONS, |hosts| hosts.cut_after("node1", "node2", 100_001));
            }

            #[test]
            fn a_pair_cut_one_way() {
                super::survive_a_bad_pair(OPTIONS, |hosts| hosts.cut_one_way("node2", "node1"));
            }
        }
    )*};
}
cuts!(alltoall, pairwise, pipelined);

#[test]
fn a_short_outage_gives_a_warning_and_no_restart() {
    let (trial, Some(hosts)) = (tcp_trial(), TestHosts::new(4)) else { return };
    let mut job = trial.launch_on(&hosts, "--stall-timeout 10s");
    trial.await_step(&mut job, 20);
    let outage = hosts.cut("node1", "node2");
    sleep(STALL_TIMEOUT * 9 / 10);
    hosts.lift(outage);
    assert_mentions(&trial.finishes(job).stdout, &["warning", "no progress", "moving again"]);
    assert_eq!((trial.incidents().len(), trial.run.events("start").len()), (0, 1));
}

#[test]
fn a_host_slowed_to_a_trickle_is_named_and_left_out() {
    let Some((trial, incident)) = survive("", |hosts| hosts.throttle("node2", 256)) else { return };
    assert_eq!(incident["suspect_hosts"], json!(["node2"]));
    assert_eq!(trial.last_start()["hosts"], json!(["node0", "node1", "node3"]));
}

#[test]
fn a_host_that_is_slow_from_the_start_ends_in_an_ordinary_checkpoint_and_a_spare_steps_in() {
    let (trial, Some(hosts)) = (tcp_trial(), TestHosts::new(5)) else { return };
    hosts.throttle("node1", 8000);
    trial.finishes(trial.launch_on(&hosts, "-n 4 --transpose pairwise"));
    let incident = trial.only_incident();
    assert_eq!(
        (&incident["kind"], &incident["suspect_hosts"]),
        (&json!("slow"), &json!(["node1"]))
    );
    assert_eq!(incident["checkpoint_step"], incident["step"]);
    assert!(!trial.run.text("run.log").contains("rescue"));
    assert_eq!(trial.last_start()["hosts"], json!(["node0", "node2", "node3", "node4"]));
}

#[test]
fn a_host_cut_off_from_all_and_from_the_launcher_is_left_out() {
    let Some((trial, incident)) = survive("", |hosts| hosts.isolate("node3")) else { return };
    assert_eq!(
        (&incident["culprit"], &incident["suspect_hosts"]),
        (&json!("host"), &json!(["node3"]))
    );
    assert_mentions(&trial.run.text("run.log"), &["has not ended by itself"]);
    assert_eq!(trial.last_start()["hosts"], json!(["node0", "node1", "node2"]));
}

#[test]
fn a_connection_reset_mid_message_costs_no_host() {
    let reset = |hosts: &TestHosts| hosts.reset_once_after("node1", "node2", 100_001);
    let Some((trial, _)) = survive("--transpose pairwise", reset) else { return };
    assert_eq!(trial.last_start()["ranks"], 4);
}

#[test]
fn a_host_that_refuses_logins_is_left_out_before_the_first_step() {
    let (trial, Some(hosts)) = (tcp_trial(), TestHosts::new(3)) else { return };
    hosts.refuse_logins("node1");
    trial.finishes(trial.launch_on(&hosts, ""));
    assert_eq!(trial.only_incident()["suspect_hosts"], json!(["node1"]));
}

#[test]
fn a_pair_that_resets_every_connection_is_named() {
    survive_a_bad_pair("--transpose pairwise", |hosts| {
        hosts.reset_after("node1", "node2", 100_001)
    });
}

#[test]
fn a_pair_that_drops_large_packets_is_named() {
    survive_a_bad_pair("", |hosts| hosts.drop_packets_above("node1", "node2", 1000));
}
