"""The attempts of a run, pieced together from its events and leases."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from virvel_post._errors import NotWrittenError
from virvel_post._run import Run

# A lease is renewed every second. The rest allows for clocks that differ and for cached file times.
LONGEST_SILENCE_SECONDS = 90


@dataclass(frozen=True)
class Attempt:
    number: int
    events: list[dict[str, Any]]
    dates: tuple[datetime, datetime]
    steps: tuple[int, int]
    outcome: str

    def of_kind(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["event"] == kind]


def date_of(event: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(event["date"])


def suspects(incident: dict[str, Any]) -> str:
    return ", ".join(incident["suspect_hosts"]) or "no suspect host"


def read_lease(path: Path) -> tuple[timedelta, bool]:
    """About how long the attempt has lived, and whether it still does."""
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        lease = json.loads(path.read_bytes())
        is_fresh = time.time() - path.stat().st_mtime < LONGEST_SILENCE_SECONDS
        return timedelta(seconds=lease["renewals"]), is_fresh and not lease["released"]
    return timedelta(), False


def attempts_of(run: Run) -> list[Attempt]:
    by_number: dict[int, list[dict[str, Any]]] = {}
    for event in run.events:
        by_number.setdefault(event["attempt"], []).append(event)
    attempts = []
    for number, events in sorted(by_number.items()):
        is_last = number == max(by_number)
        # A remedy is chosen for the next attempt, once this one is over.
        own = [event for event in events if "step" in event] or events
        dates, steps = [date_of(event) for event in own], [event.get("step", 0) for event in own]
        endings = [event["status"] for event in events if event["event"] == "end"]
        endings += ["crashed" for event in events if event.get("kind") == "crash"]
        if not endings:
            age, is_alive = read_lease(run.directory / f"attempts/{number}/lease.json")
            dates.append(dates[0] + age)
            endings.append("running" if is_alive and is_last else "killed")
            if is_last:
                with suppress(NotWrittenError, ValueError):
                    steps += run.series.step.values[-1:].tolist()
        reach = (min(dates), max(dates)), (steps[0], max(steps))
        attempts.append(Attempt(number, events, *reach, endings[0]))
    return attempts


def status_of(run: Run) -> str:
    with suppress(NotWrittenError):
        return str(run.summary["status"])
    attempts = attempts_of(run)
    if attempts and attempts[-1].outcome in ("running", "killed", "crashed"):
        return attempts[-1].outcome
    return "starting, or killed at the start"
