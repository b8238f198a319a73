"""A small notes app with Hubbub telemetry. docs/embedding.md runs it against a collector."""

import argparse
import os
import sys
from pathlib import Path

from hubbub_client import Client, Registry

REGISTRY = Registry.load(Path(__file__).with_name("metrics.toml"))


def main() -> None:
    options = parse_options()
    options.home.mkdir(parents=True, exist_ok=True)
    consent, notes = options.home / "telemetry-on", options.home / "notes.txt"
    action = options.action if options.command == "telemetry" else None
    if action == "on":
        consent.touch()
    elif action == "off":
        consent.unlink(missing_ok=True)

    # Opened on every run, before anything is known that could be recorded.
    with Client(
        REGISTRY,
        state_dir=options.home / "telemetry",
        endpoint=options.endpoint,
        enabled=consent.exists(),
    ) as client:
        if options.command == "add":
            add_note(client, notes, options.text)
        elif options.command == "list":
            print(*read_notes(notes), sep="\n")
        elif action == "send":
            print("Sent." if client.flush(seal=True) else "Nothing was sent.")
        else:
            show_telemetry(client)
        if action is None:
            record_use(client, options.command, notes)


def read_notes(notes: Path) -> list[str]:
    return notes.read_text(encoding="utf-8").splitlines() if notes.exists() else []


def add_note(client: Client, notes: Path, text: str) -> None:
    with notes.open("a", encoding="utf-8") as file:
        print(text, file=file)
    if "://" in text:
        client.record("saved_a_link", True)  # never False: a period's first value is the one kept


def record_use(client: Client, command: str, notes: Path) -> None:
    client.record("first_command", command)
    client.set("notes", len(read_notes(notes)))
    client.set("editor", program_in("EDITOR"))
    client.set("shell", program_in("SHELL"))
    client.set("setup", (sys.platform, "terminal" if sys.stdout.isatty() else "pipe"))


def program_in(variable: str) -> str | None:
    return Path(os.environ.get(variable, "")).stem or None


def show_telemetry(client: Client) -> None:
    status = client.status()
    print(f"Telemetry is {'on' if status.enabled else 'off'}.")
    for name, metric in REGISTRY.items():
        stopped = name in status.metrics and status.metrics[name].stopped
        print(f"  {metric.description}" + (f" (stopped: {stopped})" if stopped else ""))
    print(f"Privacy set aside: epsilon {status.epsilon:.1f} of {status.budget}.")
    print(f"{len(status.waiting)} reports wait to be sent.")
    for report in status.waiting:
        print(f"  {report.period} {report.metric} {report.bits.hex()}")
    if status.problem:
        print(status.problem)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Keep notes.")
    parser.add_argument("--home", type=Path, default=Path.home() / ".hubbub-notes")
    parser.add_argument("--endpoint", default="http://127.0.0.1:8737")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("add").add_argument("text")
    commands.add_parser("list")
    commands.add_parser("telemetry").add_argument("action", choices=["on", "off", "show", "send"])
    return parser.parse_args()


if __name__ == "__main__":
    main()
