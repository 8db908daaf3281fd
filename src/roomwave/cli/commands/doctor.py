"""`roomwave doctor`."""

import typer

from roomwave.cli import common


def command(as_json: common.Json = False) -> None:
    """Check the installation, and say how to mend what is missing or broken."""
    from roomwave.evaluation.health import findings

    found = []
    for finding in findings():
        found.append(finding)
        if not as_json:
            print(f"{finding.state:7}{finding.name:9}{finding.detail}", flush=True)
    broken = [finding.name for finding in found if finding.state == "broken"]
    result = {"ok": not broken, "checks": [finding._asdict() for finding in found]}
    common.finish(as_json, result, f"Broken: {', '.join(broken)}." if broken else "All that is installed works.")
    if broken:
        raise typer.Exit(1)
